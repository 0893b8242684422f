import { printable, printableJson } from "../../util/terminal.ts";
import { modelRows, type Report } from "../report.ts";
import { caveats, fieldTable, figureTable, ruleTable, SUGGESTION, scanTables, summary, type Table } from "./tables.ts";

export interface TextStyle {
  colour: boolean;
  allRows: boolean;
}

const MAX_ROWS = 12;
const MAX_NAME_WIDTH = 48;
const BOLD = 1;
const DIM = 2;

function paint(text: string, code: number, { colour }: TextStyle): string {
  return colour ? `\x1b[${code}m${text}\x1b[0m` : text;
}

function shorten(name: string): string {
  if (Bun.stringWidth(name) <= MAX_NAME_WIDTH) return name;
  let kept = "";
  for (const character of name) {
    if (Bun.stringWidth(kept + character) >= MAX_NAME_WIDTH) break;
    kept += character;
  }
  return `${kept}…`;
}

/** Headings take two lines, which keeps ten figures within a usual terminal's width. */
function headingLines(headings: string[]): string[][] {
  const halves = headings.map((heading) => /^(\S+) (.+)$/.exec(heading)?.slice(1) ?? ["", heading]);
  return [0, 1].map((line) => halves.map((half) => half[line] ?? "")).filter((line) => line.some(Boolean));
}

function printTable({ title, headings, nameColumns, rows }: Table, style: TextStyle): string {
  const shown = style.allRows ? rows : rows.slice(0, MAX_ROWS);
  const head = headingLines(headings);
  const body = shown.map((row) => row.map((cell) => (style.allRows ? printable(cell) : shorten(printable(cell)))));
  const widths = headings.map((_, column) =>
    [...head, ...body].reduce((widest, row) => Math.max(widest, Bun.stringWidth(row[column] ?? "")), 0),
  );
  const align = (row: string[]): string =>
    row
      .map((cell, column) => {
        const padding = " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell));
        return column < nameColumns ? cell + padding : padding + cell;
      })
      .join("  ")
      .trimEnd();
  const hidden = rows.length - shown.length;
  return [
    paint(title, BOLD, style),
    ...head.map((line) => paint(align(line), DIM, style)),
    ...body.map(align),
    ...(hidden > 0 ? [paint(`and ${hidden} more; --all shows them`, DIM, style)] : []),
  ].join("\n");
}

/** The report for a terminal. It is empty when there is nothing at all to tell. */
export function toText(report: Report, style: TextStyle): string {
  const { total, models, scan } = report;
  const everyModel = models.length > 1 ? [{ name: "All models", ...total }] : [];
  const tables = [
    figureTable("Model", [...everyModel, ...modelRows(report)]),
    figureTable("Tool", report.tools),
    ruleTable(report),
    figureTable("Host", report.hosts),
    figureTable("Day", report.days.toReversed()),
    fieldTable(report),
    ...(scan ? scanTables(scan) : []),
  ];
  const hasLooked = total.calls > 0 || report.filteredOut > 0 || Boolean(scan?.files);
  return [
    hasLooked && paint(printable(summary(report)), BOLD, style),
    ...tables.filter(({ rows }) => rows.length > 0).map((table) => printTable(table, style)),
    scan?.suggestedConfig && `${SUGGESTION}\n${printableJson(scan.suggestedConfig)}`,
    caveats(report).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
