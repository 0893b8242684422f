import chartScript from "chart.js/dist/chart.umd.min.js" with { type: "text" };
import { printableJson } from "../../util/terminal.ts";
import { DAY, dayName } from "../filters.ts";
import { byRate, checkedCalls, checkedShare, type Report, type Row, UNKNOWN } from "../report.ts";
import { type Line, runCharts, runPanels, runTables } from "./browser.ts";
import { addressOf, breakable, callout, chart, each, modelLink, section, sentence, table, text } from "./html.ts";
import styles from "./page.css" with { type: "text" };
import * as say from "./sentences.ts";
import { DETAILS, FATES, kindGrid, modelRows, type Table, tablesOf } from "./tables.ts";
import { HEADINGS, MEANINGS, whole } from "./wording.ts";

const FIRST_ROWS = 10;
/** Past this, as when a clock was once wrong, each run of days without calls takes one step of the axis. */
const MAX_AXIS_DAYS = 1000;

/** The days that every chart of the page has along its foot. */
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
