// The report as one HTML page. Each function that is given plain text escapes it.
import chartScript from "chart.js/dist/chart.umd.min.js" with { type: "text" };
import { printable, printableJson } from "../../util/terminal.ts";
import { DAY, dayName, FATES, UNKNOWN } from "../call.ts";
import { byRate, checkedCalls, checkedShare, MIN_CALLS_TO_RANK, type Report, type Row } from "../report.ts";
import { type Line, runCharts, runPanels, runTables } from "./browser.ts";
import styles from "./page.css" with { type: "text" };
import { type Cell, DETAILS, kindGrid, modelRows, notesOn, type Table, tablesOf } from "./tables.ts";
import * as say from "./wording.ts";
import { HEADINGS, MEANINGS, whole } from "./wording.ts";

/** A line may break after a separator, and within a word only if that is too long for a phone's line. */
const BREAKS = /(?<=[/_:.@,])(?![/_:.@,\d])/;
const LONG_RUN = /[^\s-]{30}(?=[^\s-])/gu;

const text = (value: string): string => Bun.escapeHTML(printable(value));

/** Text with names in it, which may then break between their parts rather than in mid-word. */
const breakable = (value: string): string =>
  printable(value)
    .split(BREAKS)
    .map((part) => Bun.escapeHTML(part.replace(LONG_RUN, "$&\0")).replaceAll("\0", "<wbr>"))
    .join("<wbr>");

const each = <T>(items: readonly T[], print: (item: T, index: number) => string): string => items.map(print).join("");

const section = (title: string, body: string): string => `<section><h3>${text(title)}</h3>${body}</section>`;

/** Backticks mark code, and a leading dash an item of a list. */
const sentence = (line: string): string =>
  `<p${line.startsWith("- ") ? ' class="item"' : ""}>${breakable(line.replace(/^- /, "")).replace(/`([^`]+)`/g, "<code>$1</code>")}</p>`;

const callout = (lines: readonly string[], title?: string): string =>
  lines.length > 0 ? `<div role="note">${title ? `<h3>${text(title)}</h3>` : ""}${each(lines, sentence)}</div>` : "";

/** The part of the page's address that selects a model. */
const addressOf = (model: string): string => `#${new URLSearchParams({ model })}`;

const modelLink = (model: string): string => `<a href="${text(addressOf(model))}">${breakable(model)}</a>`;

/** A screen shows `limit` rows until the reader asks for the rest. Paper gets them all. */
function table(given: Table, limit = given.rows.length): string {
  const { title, headings, nameColumns, rows, sortedBy, note, isHeatMap } = given;
  if (rows.length === 0) return "";
  const highest = rows.flat().reduce((most, { value = 0, isRough }) => (isRough ? most : Math.max(most, value)), 0);
  const heading = (name: string, column: number): string =>
    `<th${column < nameColumns ? ' class="name"' : ""}${name === sortedBy ? ' aria-sort="descending"' : ""}><button>${text(name)}</button></th>`;
  const cell = ({ text: content, value = 0, isRough }: Cell, column: number): string => {
    if (column < nameColumns)
      return `<td class="name">${(column === 0 && headings[0] === "Model" ? modelLink : breakable)(content)}</td>`;
    const share = isRough || highest === 0 ? 0 : value / highest;
    const heat = isHeatMap ? ` style="--share:${share.toFixed(3)}"` : "";
    return `<td data-label="${text(headings[column] ?? "")}" data-value="${value}"${isRough ? ' class="rough"' : ""}${heat}>${text(content)}</td>`;
  };
  const body = each(rows, (row, index) => `<tr${index < limit ? "" : ' class="extra"'}>${each(row, cell)}</tr>`);
  const more =
    rows.length > limit
      ? `<p class="more">Showing ${limit} of ${whole(rows.length)} rows. <button>Show all</button></p>`
      : "";
  return section(
    title,
    `<table${isHeatMap ? ' class="heat"' : ""}><thead><tr>${each(headings, heading)}</tr></thead><tbody>${body}</tbody></table>${more}<p class="aside">${text(notesOn(rows, note).join(" "))}</p>`,
  );
}

/** More lines than this cannot be told apart at a glance. */
const FIRST_LINES = 5;
/** Far apart, so that the first few lines are easy to tell from each other. */
const HUES = [15, 215, 145, 285, 48, 335, 185, 90, 250, 32, 310, 168];

/** The legend's boxes say which lines to draw. `plural` says what the lines are, as in "models". */
function chart(title: string, plural: string, given: readonly Line[], all: boolean): string {
  const lines = given.filter(({ points }) => points.length > 0).sort((a, b) => Number(b.hasRisen) - Number(a.hasRisen));
  if (lines.length === 0) return "";
  // One fault in one call would flatten the other lines.
  const large = lines.filter(({ points }) => points.reduce((sum, [, , calls]) => sum + calls, 0) >= MIN_CALLS_TO_RANK);
  const first = (large.length > 0 ? large : lines).slice(0, FIRST_LINES);
  const key = (line: Line, index: number): string =>
    `<label style="--hue:${HUES[index % HUES.length]}"><input type="checkbox" autocomplete="off" value="${index}"${all || line.hasRisen || first.includes(line) ? " checked" : ""}><span>${breakable(line.label)}</span></label>`;
  const data = JSON.stringify(lines.map((line) => ({ ...line, label: printable(line.label) })));
  return section(
    title,
    `<div class="chart"><canvas role="img" aria-label="${text(title)}"></canvas></div><script type="application/json">${data.replaceAll("<", "\\u003c")}</script>
<div class="readout"><label>Day <input type="range" autocomplete="off" max="1e6" value="1e6"></label><output>Move the slider, or point at a day, for its figures. A line breaks where there were no checked calls.</output></div>
<p class="aside left-out" data-plural="${plural}"></p><div class="legend">${each(lines, key)}</div>`,
  );
}

const FIRST_ROWS = 10;
/** Past this, as when a clock was once wrong, each run of days without calls takes one step of the axis. */
const MAX_AXIS_DAYS = 1000;

/** The days that every chart of the page has on its horizontal axis. */
function axisOf(rows: readonly Row[]): string[] {
  const days = rows.map(({ name }) => Date.parse(name) / DAY);
  const isLong = (days.at(-1) ?? 0) - (days[0] ?? 0) > MAX_AXIS_DAYS;
  return days.flatMap((day, index) => {
    const length = (days[index + 1] ?? day + 1) - day;
    return Array.from({ length: isLong ? Math.min(length, 2) : length }, (_, step) => dayName(day + step));
  });
}

const figure = (name: string, value: string, meaning: string): string =>
  `<div><dt>${name}</dt><dd>${text(value)}</dd><dd>${text(meaning)}</dd></div>`;

function answer(report: Report, scope: say.Scope): string {
  const { total } = scope;
  const rate = figure(HEADINGS.checkedFaultRate, say.faultRate(total), say.rateBasis(total));
  const fates = each(FATES, (fate) => figure(HEADINGS[fate], whole(total[fate]), MEANINGS[fate]));
  const remark = (line: string): string => sentence(line).replace(/^<p>(.*?:)/, "<p><b>$1</b>");
  return `${callout(say.uncheckedCalls(report, scope))}${total.calls > 0 ? `<dl class="answer">${rate}${fates}</dl>` : ""}${each(say.remarks(report, scope), remark)}`;
}

function lineOf(label: string, days: Row[], hasRisen: boolean, faultsByDay?: Record<string, number>): Line {
  const faultsOn = (day: Row): number => (faultsByDay ? (faultsByDay[day.name] ?? 0) : checkedShare(day).faults);
  const checked = days.filter(checkedCalls);
  return { label, hasRisen, points: checked.map((day) => [day.name, faultsOn(day), checkedCalls(day)]) };
}

/** The view of all models compares the models, and a model's view compares its providers. */
function panel(report: Report, scope: say.Scope, all: boolean): string {
  const isOverview = "models" in scope;
  const tables = tablesOf(report, scope, ["faults", ...FATES]);
  const short = (rows: Table): string => table(rows, all ? undefined : FIRST_ROWS);
  const leaks = say.leakAdvice(report, scope);
  const rises = report.changes.filter(({ model }) => isOverview || model === scope.name);
  const subject = isOverview ? "model" : "provider";
  const compared = isOverview ? modelRows(scope) : scope.providers.toSorted(byRate);
  const providers = scope.providers.some(({ name }) => name !== UNKNOWN) && short(tables.provider);
  const risen = rises.map((rise) => rise[subject]);
  const rateLines = compared.map(({ name, days }) =>
    lineOf(isOverview || providers ? name : scope.name, days, risen.includes(name)),
  );
  const risenKinds = rises.map(({ kinds }) => kinds[0]);
  const kindLines = scope.kinds.map(({ name, checkedFaultsByDay }) =>
    lineOf(name, scope.days, risenKinds.includes(name), checkedFaultsByDay),
  );
  const config = isOverview && scope.scan?.suggestedConfig;
  const details = each(DETAILS, (name) => figure(HEADINGS[name], whole(scope.total[name]), MEANINGS[name]));
  const parts = [
    `<h2 tabindex="-1">${isOverview ? "All models" : breakable(scope.name)}</h2>`,
    each([say.summary(report, scope), ...(isOverview ? say.caveats(report) : [])], sentence),
    answer(report, scope),
    callout([...say.changeSentences(report, scope), ...leaks.earlier], "What changed"),
    callout(leaks.now, "Check the server"),
    isOverview ? table(tables.model) : providers,
    chart("Fault rate by day (UTC)", `${subject}s`, rateLines, all),
    isOverview && short(tables.acrossProviders),
    chart("Kinds of fault by day (UTC)", "kinds", kindLines, all),
    short(tables.kind),
    compared.length > 1 && short(kindGrid(isOverview ? "Model" : "Provider", compared, scope.kinds, all)),
    short(tables.stall),
    isOverview && providers,
    each([tables.tool, tables.field, tables.host, tables.day, tables.loop, tables.alias], short),
    config &&
      section("Suggested config", `<p>${say.SUGGESTION}</p><pre>${Bun.escapeHTML(printableJson(config))}</pre>`),
    scope.total.faults > 0 && section("In more detail", `<dl>${details}</dl>`),
  ];
  return `<article${isOverview ? "" : " hidden"}>${parts.filter(Boolean).join("\n")}</article>`;
}

function panels(report: Report, all: boolean): string {
  if (report.models.length === 0) return each([say.summary(report, report), ...say.caveats(report)], sentence);
  const models = report.models.toSorted((a, b) => byRate(a.total, b.total));
  const options = each(models, ({ name }) => `<option value="${text(addressOf(name))}">${text(name)}</option>`);
  const links = each(models, ({ name }) => `<p class="item">${modelLink(name)}</p>`);
  return `<label class="picker">Model <select autocomplete="off"><option value="#">All models</option>${options}</select></label>
${each([report, ...models], (scope) => panel(report, scope, all))}
<article hidden><h2 tabindex="-1">No such model</h2><p>The link names a model that is not in this report. See <a href="#">all models</a>, or one of these:</p>${links}</article>`;
}

/** One page that loads nothing. Its policy lets only its own two scripts run. With `all`, nothing starts hidden. */
export function toPage(report: Report, advice: readonly string[], all: boolean): string {
  const scripts = [
    chartScript.replace(/\/\/# sourceMappingURL=.*/, ""),
    `(${runPanels})(); (${runTables})(); (${runCharts})(Chart, ${JSON.stringify(axisOf(report.days))});`,
  ];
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
${callout([...say.whyNoCalls(report), ...advice])}
${panels(report, all)}
${each(scripts, (script) => `<script>${script}</script>`)}
</body>
</html>
`;
}
