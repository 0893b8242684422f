import { tableLines } from "../../util/table.ts";
import { printable, printableJson } from "../../util/terminal.ts";
import { checkedCalls, type Figures, type Report, type TableName } from "../report.ts";
import { changeSentence, leakAdvice } from "./findings.ts";
import { caveats, faultSentence, missingFigures, remarks, SUGGESTION, summary } from "./sentences.ts";
import { FATES, type Table, tablesOf } from "./tables.ts";
import { HEADINGS, MEANINGS, whole } from "./wording.ts";

export interface TextStyle {
  colour: boolean;
  /** Every row and figure, with whole names. */
  all: boolean;
  tables: readonly TableName[];
}

const WIDTH = 80;
const MAX_ROWS = 12;
const MAX_CHANGES = 5;
const BOLD = 1;
const DIM = 2;
/** As many figures as leave room for a long name. */
const MAIN_FIGURES: readonly (keyof Figures)[] = ["calls", "faultRate", ...FATES];

function paint(text: string, code: number, { colour }: TextStyle): string {
  return colour ? `\x1b[${code}m${text}\x1b[0m` : text;
}

/** A long word, such as a path, stays whole, so that it can be copied. */
export function paragraph(sentences: readonly string[]): string {
  return sentences.map((sentence) => Bun.wrapAnsi(printable(sentence), WIDTH)).join("\n");
}

/** Headings take two lines, which keeps their columns narrow. */
function headingLines(headings: string[]): string[][] {
  const halves = headings.map((heading) => /^(\S+) (.+)$/.exec(heading)?.slice(1) ?? ["", heading]);
  return [0, 1].map((line) => halves.map((half) => half[line] ?? "")).filter((line) => line.some(Boolean));
}

function printTable({ title, headings, nameColumns, rows }: Table, style: TextStyle): string {
  const shown = style.all ? rows : rows.slice(0, MAX_ROWS);
  const head = headingLines(headings);
  const cells = [...head, ...shown.map((row) => row.map(({ text }) => text))];
  const lines = tableLines(cells, { firstFigure: nameColumns, width: style.all ? undefined : WIDTH });
  const hidden = rows.length - shown.length;
  return [
    paint(title, BOLD, style),
    ...lines.map((line, index) => (index < head.length ? paint(line, DIM, style) : line)),
    ...(hidden > 0 ? [paint(`and ${whole(hidden)} more; --all shows them`, DIM, style)] : []),
  ].join("\n");
}

function printAnswer(report: Report, style: TextStyle): string {
  const { total } = report;
  const heading = paint(paragraph([summary(report)]), BOLD, style);
  if (checkedCalls(total) === 0) return [heading, paragraph(remarks(report))].filter(Boolean).join("\n");
  const fates = tableLines(
    FATES.map((fate) => [HEADINGS[fate], whole(total[fate])]),
    { firstFigure: 1 },
  ).map((line, index) => `  ${line}  ${paint(MEANINGS[FATES[index] ?? "saved"], DIM, style)}`);
  const lines = [heading, paragraph([faultSentence(total)]), ...(total.faults > 0 ? fates : [])];
  return [...lines, paragraph(remarks(report))].filter(Boolean).join("\n");
}

function printChanges({ changes }: Report, style: TextStyle): string {
  const shown = style.all ? changes : changes.slice(0, MAX_CHANGES);
  const more = shown.length < changes.length ? [`and ${changes.length - shown.length} more; --all shows them`] : [];
  return shown.length > 0
    ? `${paint("What changed", BOLD, style)}\n${paragraph([...shown.map(changeSentence), ...more])}`
    : "";
}

/** The report for a terminal. It is empty when there is nothing at all to tell. */
export function toText(report: Report, style: TextStyle): string {
  const { scan } = report;
  const tables = tablesOf(report, style.all ? undefined : MAIN_FIGURES);
  const chosen = style.tables.flatMap((name) => tables[name] ?? []).filter(({ rows }) => rows.length > 0);
  const others = Object.entries(tables)
    .filter(([name, own]) => own.some(({ rows }) => rows.length > 0) && !style.tables.includes(name as TableName))
    .map(([name]) => name);
  const hasLooked = report.models.length > 0 || report.filteredOut > 0 || Boolean(scan?.files);
  return [
    hasLooked && printAnswer(report, style),
    printChanges(report, style),
    paragraph(leakAdvice(report.models, report.changes)),
    ...chosen.map((table) => printTable(table, style)),
    scan?.suggestedConfig && `${SUGGESTION}\n${printableJson(scan.suggestedConfig)}`,
    paragraph([...caveats(report), ...missingFigures(report)]),
    others.length > 0 && paint(paragraph([`More tables: --by ${others.join(",")}`]), DIM, style),
  ]
    .filter(Boolean)
    .join("\n\n");
}
