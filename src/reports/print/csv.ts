// The report as CSV. It leaves out the changes, and what only `scan` finds.
import { printable } from "../../util/terminal.ts";
import type { Breakdown, EventFigures, Figures, Report } from "../report.ts";

/** Programs may read columns by position, so new ones go at the end. */
// biome-ignore format: one name a line would fill a screen
const FIGURES: readonly (keyof (Figures & EventFigures))[] = [
  "calls", "faults", "faultRate", "repairable", "refused", "repairedInPlace", "blocked", "hostRefused",
  "correctedNextTry", "unchecked", "saved", "stopped", "letThrough", "leaks", "checkedFaultRate", "stalls", "nudges",
  "callsAfterNudge", "loops", "extraRequests", "extraInputTokens", "extraOutputTokens", "faultsWithoutSchema",
  "stallRate", "nudgeSuccessRate", "copiedCalls",
];

/** A spreadsheet runs a cell that starts like a formula, even a quoted one, and some split cells at semicolons. */
function textCell(text: string): string {
  const inert = printable(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function linesOf(model: string, breakdown: Breakdown): string[] {
  const { total, events, tools, rules, kinds, hosts, providers, days, fields } = breakdown;
  const line = (group: string, name: string, field: string, figures: Partial<Figures & EventFigures>): string =>
    [...[model, group, name, field].map(textCell), ...FIGURES.map((figure) => figures[figure] ?? "")].join(",");
  return [
    line("total", "", "", { ...total, ...events }),
    ...Object.entries({ tool: tools, rule: rules, kind: kinds, host: hosts, day: days }).flatMap(([group, rows]) =>
      rows.map((row) => line(group, row.name, "", row)),
    ),
    ...providers.map((row) => line("provider", row.name, "", { ...row, ...row.events })),
    ...fields.map(({ tool, path, faults }) => line("field", tool, path, { faults })),
  ];
}

/** One flat table: first all models together, with an empty `model`, then each model. */
export function toCsv(report: Report): string {
  return [
    ["model", "group", "name", "field", ...FIGURES].join(","),
    ...linesOf("", report),
    ...report.models.flatMap((model) => linesOf(model.name, model)),
  ].join("\n");
}
