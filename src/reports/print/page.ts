import chartScript from "chart.js/dist/chart.umd.min.js" with { type: "text" };
import { printableJson } from "../../util/terminal.ts";
import { type Breakdown, byRate, checkedCalls, type ModelBreakdown, type Report } from "../report.ts";
import { changeSentence, leakAdvice } from "./findings.ts";
import styles from "./page.css" with { type: "text" };
import { answer, details, eventFigures } from "./page-answer.ts";
import { axisOf, chartSection, FIRST_LINES, kindLines, rateLines } from "./page-chart.ts";
import { runCharts } from "./page-draw.ts";
import { addressOf, breakable, callout, each, section, text } from "./page-html.ts";
import { runPanels, runTables } from "./page-script.ts";
import { kindGrid, type TableStyle, table } from "./page-tables.ts";
import { caveats, missingFigures, NONE_CHECKED, SUGGESTION, summary, worstModel } from "./sentences.ts";
import {
  acrossProviders,
  breakdownTables,
  FATES,
  kindTable,
  modelTable,
  namesProvider,
  scanTables,
  stallTable,
} from "./tables.ts";
import { HEADINGS } from "./wording.ts";

const FIRST_ROWS = 10;
/** Unchecked calls would dilute a rate, so every rate on the page is over the checked ones. */
const RATE = "checkedFaultRate";
const FIGURES = ["calls", "faults", RATE, ...FATES] as const;
const BY_RATE: TableStyle = { sortedBy: HEADINGS[RATE] };
const BRACKETS = "A kind in brackets has no safe repair; the others are named after the rule that repairs them.";

const panel = (title: string, body: string, isHidden: boolean): string =>
  `<article${isHidden ? " hidden" : ""}><h2 tabindex="-1">${breakable(title)}</h2>${body}</article>`;

class Page {
  private readonly ranked: ModelBreakdown[];
  private readonly rows: TableStyle;

  constructor(
    private readonly report: Report,
    private readonly all: boolean,
  ) {
    this.ranked = report.models.toSorted((a, b) => byRate(RATE)(a.total, b.total));
    this.rows = all ? {} : { limit: FIRST_ROWS };
  }

  scripts(): string[] {
    return [
      chartScript.replace(/\/\/# sourceMappingURL=.*/, ""),
      `(${runPanels})(); (${runTables})(); (${runCharts})(Chart, ${JSON.stringify(axisOf(this.report.days))});`,
    ];
  }

  panels(): string {
    if (this.ranked.length === 0) return "";
    const options = each(this.ranked, ({ name }) => `<option value="${text(addressOf(name))}">${text(name)}</option>`);
    return `<label class="picker">Model <select autocomplete="off"><option value="#">All models</option>${options}</select></label>
${panel("All models", this.overview(), false)}
${each(this.ranked, (model) => panel(model.name, this.modelPanel(model), true))}`;
  }

  private overview(): string {
    const { report, ranked, all, rows } = this;
    const hasRate = checkedCalls(report.total) > 0;
    const models = ranked.map(({ name, total, kinds }) => ({ name, kinds, ...total }));
    const grid = { ...(!all && { limit: FIRST_LINES }), ofModels: true, isHeatMap: true };
    return [
      hasRate ? answer(report, worstModel(report, RATE)) : "",
      this.findings(ranked),
      table(modelTable(report, FIGURES), { ...BY_RATE, ofModels: true }),
      chartSection("Fault rate by day (UTC)", "models", rateLines(ranked), all),
      table(acrossProviders(report, FIGURES), { ...rows, ofModels: true }),
      this.kinds(report, ranked),
      table(kindGrid("Model", models, report.kinds, all), grid),
      eventFigures(report.events, report.scan),
      table(stallTable(ranked), { ...rows, ofModels: true }),
      this.providers(report),
      this.tables(report),
      this.scanSections(),
      hasRate ? details(report) : "",
    ].join("\n");
  }

  private modelPanel(model: ModelBreakdown): string {
    const hasRate = checkedCalls(model.total) > 0;
    const providers = model.providers.toSorted(byRate(RATE));
    const isCompared = providers.length > 1;
    return [
      hasRate ? answer(model, undefined) : callout(model.total.calls > 0 ? NONE_CHECKED : []),
      this.findings([model]),
      this.providers(model),
      chartSection("Fault rate by day (UTC)", "providers", rateLines(isCompared ? providers : [model]), this.all),
      isCompared ? table(kindGrid("Provider", providers, model.kinds, this.all), { isHeatMap: true }) : "",
      this.kinds(model, [model]),
      eventFigures(model.events, undefined),
      isCompared ? table(stallTable([model])) : "",
      this.tables(model),
      hasRate ? details(model) : "",
    ].join("\n");
  }

  private changesOf(models: readonly ModelBreakdown[]): Report["changes"] {
    return this.report.changes.filter(({ model }) => models.some(({ name }) => name === model));
  }

  private findings(models: readonly ModelBreakdown[]): string {
    const changes = this.changesOf(models);
    return (
      callout(changes.map(changeSentence), "What changed") + callout(leakAdvice(models, changes), "Check the server")
    );
  }

  private providers(breakdown: Breakdown): string {
    return namesProvider(breakdown)
      ? table(breakdownTables(breakdown, FIGURES).provider, { ...this.rows, ...BY_RATE })
      : "";
  }

  private kinds(breakdown: Breakdown, models: readonly ModelBreakdown[]): string {
    const lines = kindLines(
      breakdown,
      this.changesOf(models).map(({ kind }) => kind),
    );
    const style = { ...this.rows, sortedBy: HEADINGS.faults, aside: BRACKETS };
    return (
      chartSection("Kinds of fault by day (UTC)", "kinds", lines, this.all) +
      table(kindTable(breakdown, ["faults", ...FATES, "correctedNextTry"]), style)
    );
  }

  private tables(breakdown: Breakdown): string {
    const { field, tool, host } = breakdownTables(breakdown, FIGURES);
    return each([tool, field, host], (rows) => table(rows, { ...this.rows, sortedBy: HEADINGS.faults }));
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
${callout([...missingFigures(report), ...advice])}
${page.panels()}
${each(scripts, (script) => `<script>${script}</script>`)}
</body>
</html>
`;
}
