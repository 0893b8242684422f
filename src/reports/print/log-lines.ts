import { tableLines } from "../../util/table.ts";
import { printable } from "../../util/terminal.ts";
import { type LogEntry, SESSION_START } from "../log.ts";
import { fieldName, HEADINGS } from "./tables.ts";

const COLUMNS = ["TIME (UTC)", "HOST", "SESSION", "MODEL", "TOOL", "FIELD", "RULE", "WHAT HAPPENED"];
const NAMED_FIELDS = 2;

function whatHappened({ fate, action, leak }: LogEntry): string {
  const word = HEADINGS[fate].toLowerCase();
  if (action === "host-refused") return `${word}, and the host refused it`;
  if (fate === "letThrough" && action === "rewritten") return `${word}, partly repaired`;
  return fate === "letThrough" && leak ? `${word}, and nothing ran` : word;
}

function cellsOf(entry: LogEntry): string[] {
  const { time, host, session, model, tool, sentAs, paths, rules, problems, status, leak } = entry;
  const fields = paths.slice(0, NAMED_FIELDS).map(fieldName).join(", ");
  const causes = [...(leak && rules.length === 0 ? ["sent as text"] : []), ...problems];
  const unrepaired = status === "rejected" ? [`(${causes.join(", ") || "no safe repair"})`] : [];
  return [
    time.slice(0, 19).replace("T", " "),
    host,
    session?.slice(0, SESSION_START) ?? "-",
    model ?? "-",
    sentAs === null ? tool : `${sentAs} → ${tool}`,
    paths.length > NAMED_FIELDS ? `${fields} +${paths.length - NAMED_FIELDS}` : fields || "-",
    [...rules, ...unrepaired].join(", "),
    whatHappened(entry),
  ];
}

/** Prints calls one a line, in columns that only ever widen, so that later lines align with earlier ones. */
export class LogLines {
  private widest: string[] | undefined;

  print(entries: readonly LogEntry[]): string[] {
    const rows = entries.map(cellsOf);
    const [heading = "", ...lines] = tableLines([this.widest ?? COLUMNS, ...rows]);
    const printed = this.widest ? [] : [heading];
    this.widest = rows.reduce(
      (widest, row) =>
        widest.map((cell, column) => ((row[column]?.length ?? 0) > cell.length ? `${row[column]}` : cell)),
      this.widest ?? COLUMNS,
    );
    for (const [index, { before, after }] of entries.entries()) {
      printed.push(lines[index] ?? "");
      if (before !== undefined) printed.push(`  before: ${printable(before)}`);
      if (after !== undefined) printed.push(`  after:  ${printable(after)}`);
    }
    return printed;
  }
}
