import { printable, tableLines } from "../../util/terminal.ts";
import { eventKindOf } from "../events.ts";
import type { EventEntry, FaultEntry } from "../log.ts";
import { fieldName, HEADINGS } from "./wording.ts";

const COLUMNS = ["TIME (UTC)", "HOST", "SESSION", "MODEL", "PROVIDER", "TOOL", "FIELD", "RULE", "WHAT HAPPENED"];
const SESSION_START = 12;
const NAMED_FIELDS = 2;

function whatHappened({ fate = "letThrough", action, leak }: FaultEntry): string {
  const word = HEADINGS[fate].toLowerCase();
  if (action === "host-refused") return `${word}, and the host refused it`;
  if (fate === "letThrough" && action === "rewritten") return `${word}, partly repaired`;
  return fate === "letThrough" && leak ? `${word}, and nothing ran` : word;
}

function faultCells(entry: FaultEntry): string[] {
  const { tool, sentAs, paths, rules, problems, status, leak } = entry;
  const fields = paths.slice(0, NAMED_FIELDS).map(fieldName).join(", ");
  const causes = [...(leak && rules.length === 0 ? ["sent as text"] : []), ...problems];
  const unrepaired = status === "rejected" ? [`(${causes.join(", ") || "no safe repair"})`] : [];
  return [
    sentAs === null ? tool : `${sentAs} → ${tool}`,
    paths.length > NAMED_FIELDS ? `${fields} +${paths.length - NAMED_FIELDS}` : fields || "-",
    [...rules, ...unrepaired].join(", "),
    whatHappened(entry),
  ];
}

function cellsOf(entry: FaultEntry | EventEntry): string[] {
  const { time, host, session, model, provider } = entry;
  return [
    new Date(time).toISOString().slice(0, 19).replace("T", " "),
    ...[host, session?.slice(0, SESSION_START) ?? "-", model ?? "-", provider ?? "-"],
    ...("event" in entry
      ? [("tool" in entry && entry.tool) || "-", "-", ...(eventKindOf(entry).logCells?.(entry) ?? [])]
      : faultCells(entry)),
  ];
}

/** Prints entries one a line, in columns that only ever widen, so that later lines align with earlier ones. */
export class LogLines {
  private widest: string[] | undefined;

  constructor(private readonly namesProviders: boolean) {}

  print(entries: readonly (FaultEntry | EventEntry)[]): string[] {
    const [columns = [], ...rows] = [COLUMNS, ...entries.map(cellsOf)].map((row) =>
      this.namesProviders ? row : row.toSpliced(COLUMNS.indexOf("PROVIDER"), 1),
    );
    const [heading = "", ...lines] = tableLines([this.widest ?? columns, ...rows]);
    const printed = this.widest ? [] : [heading];
    this.widest = rows.reduce(
      (widest, row) =>
        widest.map((cell, column) => ((row[column]?.length ?? 0) > cell.length ? `${row[column]}` : cell)),
      this.widest ?? columns,
    );
    for (const [index, entry] of entries.entries()) {
      printed.push(lines[index] ?? "");
      if ("event" in entry) continue;
      if (entry.before !== undefined) printed.push(`  before: ${printable(entry.before)}`);
      if (entry.after !== undefined) printed.push(`  after:  ${printable(entry.after)}`);
    }
    return printed;
  }
}
