import chartScript from "chart.js/dist/chart.umd.min.js" with { type: "text" };
import { printableJson } from "../../util/terminal.ts";
import { type Breakdown, byFaultRate, checkedCalls, type ModelBreakdown, type Report } from "../report.ts";
import styles from "./page.css" with { type: "text" };
import { chartData, chartSection, FIRST_MODELS, runCharts } from "./page-chart.ts";
import { runPanels, runTables } from "./page-script.ts";
import { addressOf, each, ruleGrid, section, table, text } from "./page-tables.ts";
import {
  caveats,
  MEANINGS,
  missingFigures,
  NONE_CHECKED,
  SUGGESTION,
  summary,
  worstField,
  worstModel,
} from "./sentences.ts";
import {
  breakdownTables,
  counted,
  DETAILS,
  FATES,
  figureCell,
  HEADINGS,
  modelTable,
  scanTables,
  type Table,
  whole,
} from "./tables.ts";

const FIRST_ROWS = 10;
const FIGURES = ["calls", "faults", "faultRate", ...FATES] as const;

const sentence = (line: string): string => `<p>${text(line).replace(/`([^`]+)`/g, "<code>$1</code>")}</p>`;
const notice = (lines: readonly string[]): string =>
  lines.length > 0 ? `<div role="note">${each(lines, sentence)}</div>` : "";

const figure = (name: string, value: string, meaning: string): string =>
  `<div><dt>${name}</dt><dd>${text(value)}</dd><dd>${text(meaning)}</dd></div>`;

function answer(breakdown: Breakdown, model: string | undefined): string {
  const { total } = breakdown;
  const share = `${counted(total.faults, "fault")} in ${counted(total.calls, "call")}`;
  const unchecked = total.unchecked > 0 ? `, ${whole(total.unchecked)} of them not checked` : "";
  const worst = Object.entries({ "Worst model": model, "Worst field": worstField(breakdown) });
  return `<dl class="answer">${figure(HEADINGS.faultRate, figureCell(total, "faultRate").text, share + unchecked)}
${each(FATES, (fate) => figure(HEADINGS[fate], whole(total[fate]), MEANINGS[fate]))}</dl>
${each(worst, ([name, value]) => (value ? `<p class="worst"><b>${name}:</b> ${text(value)}</p>` : ""))}`;
}

function details({ total }: Breakdown): string {
  const figures = each(DETAILS, (name) => figure(HEADINGS[name], whole(total[name]), MEANINGS[name]));
  return section("In more detail", `<dl class="details">${figures}</dl>`);
}

class Page {
  private readonly ranked: ModelBreakdown[];
  /** The models that have a fault rate to draw. */
  private readonly charted: ModelBreakdown[];
  private readonly rows: { limit?: number };

  constructor(
    private readonly report: Report,
    private readonly all: boolean,
  ) {
    this.ranked = byFaultRate(report.models);
    this.charted = this.ranked.filter(({ total }) => checkedCalls(total) > 0);
    this.rows = all ? {} : { limit: FIRST_ROWS };
  }

  scripts(): string[] {
    const data = JSON.stringify(chartData(this.report.days, this.charted)).replaceAll("<", "\\u003c");
    return [
      chartScript.replace(/\/\/# sourceMappingURL=.*/, ""),
      `(${runPanels})(); (${runTables})(); (${runCharts})(Chart, ${data});`,
    ];
  }

  panels(): string {
    if (this.ranked.length === 0) return "";
    const options = each(this.ranked, ({ name }) => `<option value="${text(addressOf(name))}">${text(name)}</option>`);
    return `<label class="picker">Model <select autocomplete="off"><option value="#">All models</option>${options}</select></label>
<article><h2>All models</h2>${this.overview()}</article>
${each(this.ranked, (model) => `<article hidden><h2>${text(model.name)}</h2>${this.modelPanel(model)}</article>`)}`;
  }

  private overview(): string {
    const { report, charted } = this;
    const models = table(modelTable(report, FIGURES), { sortedBy: HEADINGS.faultRate, ofModels: true });
    if (charted.length === 0) return models + this.tables(report);
    return [
      answer(report, worstModel(report)),
      models,
      chartSection(charted, charted, this.all),
      this.tables(report),
      table(ruleGrid(report, this.all), { ...(!this.all && { limit: FIRST_MODELS }), ofModels: true, isHeatMap: true }),
      this.scanSections(),
      details(report),
    ].join("\n");
  }

  private modelPanel(model: ModelBreakdown): string {
    if (!this.charted.includes(model)) return notice(NONE_CHECKED) + this.tables(model);
    return (
      answer(model, undefined) + chartSection(this.charted, [model], this.all) + this.tables(model) + details(model)
    );
  }

  private tables(breakdown: Breakdown): string {
    const { field, tool, rule, host } = breakdownTables(breakdown, FIGURES);
    const print = (rows: Table): string => table(rows, { ...this.rows, sortedBy: HEADINGS.faults });
    return `${print(tool)}<div class="pair">${print(field)}${print(rule)}</div>${print(host)}`;
  }

  private scanSections(): string {
    const { scan } = this.report;
    if (!scan) return "";
    const config = scan.suggestedConfig && Bun.escapeHTML(printableJson(scan.suggestedConfig));
    const suggestion = config ? section("Suggested config", `<p>${SUGGESTION}</p><pre>${config}</pre>`) : "";
    return each(Object.values(scanTables(scan)), (found) => table(found, this.rows)) + suggestion;
  }
}

/** One page that loads nothing. Its policy lets only its own two scripts run. With `all`, nothing starts hidden. */
export function toPage(report: Report, advice: readonly string[], all: boolean): string {
  const page = new Page(report, all);
  const scripts = page.scripts();
  const hashes = scripts.map((script) => `'sha256-${Bun.CryptoHasher.hash("sha256", script, "base64")}'`);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src ${hashes.join(" ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tool-repair report</title>
<style>${styles}</style>
</head>
<body>
<h1>What the models got wrong</h1>
${each([summary(report), ...caveats(report)], (line) => `<p>${text(line)}</p>`)}
${notice([...missingFigures(report), ...advice])}
${page.panels()}
${each(scripts, (script) => `<script>${script}</script>`)}
</body>
</html>
`;
}
