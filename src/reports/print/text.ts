// The report as text, for a terminal.
import { printable, printableJson, tableLines } from "../../util/terminal.ts";
import { FATES } from "../call.ts";
import type { Report } from "../report.ts";
import { DETAILS, notesOn, SCAN_TABLES, type Table, type TableName, tablesOf } from "./tables.ts";
import * as say from "./wording.ts";
import { HEADINGS, MEANINGS, whole } from "./wording.ts";

export interface TextStyle {
  colour: boolean;
  /** Every row and figure, however wide the table gets. */
  all: boolean;
  tables: readonly TableName[];
}

const WIDTH = 80;
const MAX_ROWS = 12;
const MAX_CHANGES = 5;
const BOLD = 1;
const DIM = 2;

function paint(text: string, code: number, { colour }: TextStyle): string {
  return colour ? `\x1b[${code}m${text}\x1b[0m` : text;
}

/** A long word, such as a path, stays whole, so that it can be copied. */
export function paragraph(sentences: readonly string[]): string {
  return sentences.map((sentence) => Bun.wrapAnsi(printable(sentence), WIDTH)).join("\n");
}

const leftOut = (count: number): string[] => (count > 0 ? [`and ${whole(count)} more; --all shows them`] : []);

/** Names are never shortened. Where they leave no room for the figures, the figures go on the next line. */
function printTable({ title, headings, nameColumns, rows, note }: Table, style: TextStyle): string {
  const shown = style.all ? rows : rows.slice(0, MAX_ROWS);
  // Headings take two lines, which keeps their columns narrow.
  const halves = headings.map((heading) => /^(\S+) (.+)$/.exec(heading)?.slice(1) ?? ["", heading]);
  const head = [0, 1].map((line) => halves.map((half) => half[line] ?? "")).filter((line) => line.some(Boolean));
  const cells = [...head, ...shown.map((row) => row.map(({ text }) => text))];
  const names = tableLines(cells.map((row) => row.slice(0, nameColumns)));
  const figures = tableLines(
    cells.map((row) => ["", ...row.slice(nameColumns)]),
    { firstFigure: 1 },
  );
  const widest = (lines: string[]): number => lines.reduce((most, line) => Math.max(most, Bun.stringWidth(line)), 0);
  const room = style.all ? widest(names) : Math.min(widest(names), WIDTH - widest(figures));
  const lines = names.map((name, index) => {
    const gap = room - Bun.stringWidth(name);
    const line = `${name}${gap < 0 ? "\n".padEnd(room + 1) : " ".repeat(gap)}${figures[index]}`.trimEnd();
    return index < head.length ? paint(line, DIM, style) : line;
  });
  const notes = [...leftOut(rows.length - shown.length), ...notesOn(shown, note)];
  return [paint(title, BOLD, style), ...lines, ...notes.map((line) => paint(line, DIM, style))].join("\n");
}

function printAnswer(report: Report, style: TextStyle): string {
  const { total } = report;
  const fates = tableLines(
    FATES.map((fate) => [HEADINGS[fate], whole(total[fate])]),
    { firstFigure: 1 },
  );
  return [
    paint(paragraph([say.summary(report, report)]), BOLD, style),
    paragraph([
      ...say.uncheckedCalls(report, report),
      ...(total.calls > 0 ? [`Fault rate: ${say.faultRate(total)} (${say.rateBasis(total)})`] : []),
    ]),
    ...FATES.map((fate, index) => total.faults > 0 && `  ${fates[index]}  ${paint(MEANINGS[fate], DIM, style)}`),
    paragraph(say.remarks(report, report)),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The report for a terminal. It is empty when there is nothing at all to tell. */
export function toText(report: Report, style: TextStyle): string {
  const { scan } = report;
  const tables = tablesOf(report, report, style.all ? ["faults", ...FATES, ...DETAILS] : FATES);
  const filled = SCAN_TABLES.filter((name) => tables[name].rows.length);
  const chosen = style.tables.flatMap((name) => [
    tables[name],
    ...(name === "provider" ? [tables.acrossProviders] : []),
  ]);
  const others = filled.filter((name) => !style.tables.includes(name));
  const leaks = say.leakAdvice(report, report);
  const changes = [...say.changeSentences(report, report), ...leaks.earlier];
  const shownChanges = style.all
    ? changes
    : [...changes.slice(0, MAX_CHANGES), ...leftOut(changes.length - MAX_CHANGES)];
  const hasInput = report.models.length > 0 || report.filteredOut > 0 || Boolean(scan?.files);
  return [
    hasInput && printAnswer(report, style),
    changes.length > 0 && `${paint("What changed", BOLD, style)}\n${paragraph(shownChanges)}`,
    paragraph(leaks.now),
    ...chosen.map((table) => table.rows.length > 0 && printTable(table, style)),
    scan?.suggestedConfig && `${say.SUGGESTION}\n${printableJson(scan.suggestedConfig)}`,
    paragraph([...say.caveats(report), ...say.whyNoCalls(report)]),
    others.length > 0 && paint(paragraph([`More tables: --by ${others.join(",")}`]), DIM, style),
  ]
    .filter(Boolean)
    .join("\n\n");
}
