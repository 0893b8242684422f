import chartScript from "chart.js/dist/chart.umd.min.js" with { type: "text" };
import { printable, printableJson } from "../../util/terminal.ts";
import { DAY, dayOf } from "../filters.ts";
import { type Breakdown, type ModelBreakdown, modelRows, type Report } from "../report.ts";
import styles from "./page.css" with { type: "text" };
import { type ChartData, runPage, type Series } from "./page-script.ts";
import {
  caveats,
  counted,
  fieldTable,
  figureTable,
  HEADINGS,
  percent,
  printFigure,
  ruleTable,
  SUGGESTION,
  scanTables,
  summary,
  type Table,
} from "./tables.ts";

const WORST_ROWS = 10;
/** Far apart, so that the first few models are easy to tell from each other. */
const HUES = [215, 25, 150, 285, 50, 345, 185, 95];
/** Past this, as when a clock was once wrong, days without calls are left off the axis. */
const MAX_AXIS_DAYS = 1000;
const HEADLINES = [
  "calls",
  "faultRate",
  "repairedInPlace",
  "blocked",
  "correctedNextTry",
  "refused",
  "unchecked",
] as const;

const text = (value: string): string => Bun.escapeHTML(printable(value));
const each = <T>(items: readonly T[], print: (item: T, index: number) => string): string => items.map(print).join("");
const section = (title: string, body: string): string => `<section><h2>${text(title)}</h2>${body}</section>`;

function table({ title, headings, nameColumns, rows }: Table, limit = rows.length): string {
  if (rows.length === 0) return "";
  const line = (tag: string, cells: string[]): string =>
    `<tr>${each(cells, (cell, column) => `<${tag}${column < nameColumns ? ' class="name"' : ""}>${text(cell)}</${tag}>`)}</tr>`;
  const body = each(rows.slice(0, limit), (row) => line("td", row));
  return section(title, `<table><thead>${line("th", headings)}</thead><tbody>${body}</tbody></table>`);
}

function ruleGrid({ models, rules }: Report): string {
  if (rules.length === 0) return "";
  const faultsOf = (model: ModelBreakdown, rule: string): number =>
    model.rules.find(({ name }) => name === rule)?.faults ?? 0;
  const highest = models.reduce((most, model) => Math.max(most, (model.rules[0]?.faults ?? 0) / model.total.calls), 0);
  const cell = (model: ModelBreakdown, rule: string): string => {
    const faults = faultsOf(model, rule);
    const rate = faults / model.total.calls;
    const hint = `${faults} of ${counted(model.total.calls, "call")}`;
    return `<td class="heat" style="--share:${(rate / highest).toFixed(3)}" title="${hint}">${faults > 0 ? percent(rate) : "–"}</td>`;
  };
  const head = each(rules, ({ name }) => `<th class="heat">${text(name)}</th>`);
  const body = each(
    models,
    (model) => `<tr><td class="name">${text(model.name)}</td>${each(rules, ({ name }) => cell(model, name))}</tr>`,
  );
  return section(
    "Share of each model's calls that needed a rule",
    `<table id="rule-grid"><thead><tr><th class="name">Model</th>${head}</tr></thead><tbody>${body}</tbody></table>`,
  );
}

function panel(breakdown: Breakdown, index: number, middle: string, end = ""): string {
  const headlines = each(
    HEADLINES,
    (name) => `<div><dt>${HEADINGS[name]}</dt><dd>${text(printFigure(breakdown.total, name))}</dd></div>`,
  );
  const faultyTools = breakdown.tools.filter(({ faults }) => faults > 0);
  const tools = { ...figureTable("Tool", faultyTools, ["calls", "faults", "faultRate"]), title: "Worst tools" };
  return `<div role="tabpanel" id="panel-${index}" aria-labelledby="tab-${index}"${index > 0 ? " hidden" : ""}>
<dl>${headlines}</dl>
${section("Fault rate by day (UTC)", '<div class="chart"><canvas role="img" aria-label="Fault rate by day"></canvas></div>')}
${middle}
<div class="pair">${table(tools, WORST_ROWS)}${table(fieldTable(breakdown), WORST_ROWS)}</div>
${table(figureTable("Host", breakdown.hosts))}${end}
</div>`;
}

function scanSections({ scan }: Report): string {
  if (!scan) return "";
  const config = scan.suggestedConfig && Bun.escapeHTML(printableJson(scan.suggestedConfig));
  const suggestion = config ? section("Suggested config", `<p>${SUGGESTION}</p><pre>${config}</pre>`) : "";
  return each(scanTables(scan), (found) => table(found)) + suggestion;
}

function chartData({ days: rows, models }: Report): ChartData {
  const busyDays = rows.map(({ name }) => name);
  const first = Date.parse(busyDays[0] ?? "");
  const length = (Date.parse(busyDays.at(-1) ?? "") - first) / DAY + 1;
  const days = length <= MAX_AXIS_DAYS ? Array.from({ length }, (_, day) => dayOf(first + day * DAY)) : busyDays;
  const series = models.map((model, index): Series => {
    const points = new Map(model.days.map(({ name, calls, faults }) => [name, { calls, faults }]));
    const hue = HUES[index % HUES.length] as number;
    return { label: printable(model.name), hue, points: days.map((day) => points.get(day) ?? null) };
  });
  return { days, tabs: [series.slice(0, HUES.length), ...series.map((line) => [line])] };
}

/** One page that loads nothing. Its policy lets only its own two scripts run. */
export function toPage(report: Report): string {
  const data = JSON.stringify(chartData(report)).replaceAll("<", "\\u003c");
  const scripts = [chartScript.replace(/\/\/# sourceMappingURL=.*/, ""), `(${runPage})(Chart, ${data});`];
  const hashes = scripts.map((script) => `'sha256-${Bun.CryptoHasher.hash("sha256", script, "base64")}'`);
  const tabs = each(
    ["All models", ...report.models.map(({ name }) => name)],
    (name, index) => `<button role="tab" id="tab-${index}" aria-controls="panel-${index}">${text(name)}</button>`,
  );
  const overview = table(figureTable("Model", modelRows(report))) + ruleGrid(report);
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
<div role="tablist" aria-label="Model">${tabs}</div>
${panel(report, 0, overview, scanSections(report))}
${each(report.models, (model, index) => panel(model, index + 1, table(ruleTable(model))))}
${each(scripts, (script) => `<script>${script}</script>`)}
</body>
</html>
`;
}
