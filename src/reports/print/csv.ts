import { printable } from "../../util/terminal.ts";
import type { Breakdown, EventFigures, Figures, Report } from "../report.ts";
import { COUNTS, EVENT_COUNTS } from "../report.ts";

/** Programs may read columns by position, so new ones go at the end. */
const FIGURES = new Set<keyof (Figures & EventFigures)>([
  ...(["calls", "faults", "faultRate"] as const),
  ...COUNTS.slice(0, COUNTS.indexOf("leaks") + 1),
  "checkedFaultRate",
  ...EVENT_COUNTS.slice(0, EVENT_COUNTS.indexOf("extraOutputTokens") + 1),
  ...(["faultsWithoutSchema", "stallRate", "nudgeSuccessRate", ...EVENT_COUNTS] as const),
]);

/** A spreadsheet runs a cell that starts like a formula, even a quoted one, and some split cells at semicolons. */
function textCell(text: string): string {
  const inert = printable(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function linesOf(model: string, breakdown: Breakdown): string[] {
  const { total, events, tools, rules, kinds, hosts, providers, days, fields } = breakdown;
  const line = (group: string, name: string, field: string, figures: Partial<Figures & EventFigures>): string =>
    [...[model, group, name, field].map(textCell), ...Array.from(FIGURES, (figure) => figures[figure] ?? "")].join(",");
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
