import { printable } from "../../util/terminal.ts";
import { type Breakdown, EVENT_COUNTS, type EventCounts, type Figures, type Report } from "../report.ts";
import { HEADINGS } from "./wording.ts";

const FIGURES = [...(Object.keys(HEADINGS) as (keyof Figures)[]), ...EVENT_COUNTS];

/** A spreadsheet runs a cell that starts like a formula, even a quoted one, and some split cells at semicolons. */
function textCell(text: string): string {
  const inert = printable(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function linesOf(model: string, breakdown: Breakdown): string[] {
  const { total, events, tools, rules, kinds, hosts, providers, days, fields } = breakdown;
  const line = (group: string, name: string, field: string, figures: Partial<Figures & EventCounts>): string =>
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
