import { type Command, InvalidArgumentError, Option } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { type Filters, parseTime } from "../src/reports/filters.ts";
import type { TableName } from "../src/reports/report.ts";

export interface ReportOptions extends Filters {
  json?: boolean;
  csv?: boolean;
  html?: string;
  all?: boolean;
  by?: TableName[];
}

function time(edge: "since" | "until"): (text: string) => number {
  return (text) => {
    const parsed = parseTime(text, edge);
    if (parsed !== undefined) return parsed;
    throw new InvalidArgumentError("Give an age such as 30m, 12h, 7d or 4w, or a date such as 2026-01-31.");
  };
}

export function notEmpty(text: string): string {
  if (text === "") throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

function tableList(tables: readonly TableName[]): (text: string, earlier?: TableName[]) => TableName[] {
  return (text, earlier = []) => {
    const names = text.split(",").map((name) => name.trim()) as TableName[];
    if (names.every((name) => tables.includes(name))) return [...new Set([...earlier, ...names])];
    throw new InvalidArgumentError(`The tables are ${tables.join(", ")}.`);
  };
}

export function withFilterOptions(command: Command): Command {
  return command
    .option("--since <when>", "only calls from this age (30m, 12h, 7d, 4w) or UTC date on", time("since"))
    .option("--until <when>", "only calls up to this age or UTC date", time("until"))
    .option("--model <text>", "only models whose name holds this text, in any case", notEmpty)
    .option("--provider <text>", "only providers whose name holds this text, in any case", notEmpty)
    .addOption(new Option("--host <host>", "only this host").choices([...HOSTS.map(({ name }) => name), "proxy"]))
    .option("--tool <name>", "only this tool; a final * matches any ending", notEmpty);
}

export function withReportOptions(command: Command, tables: readonly TableName[]): Command {
  return withFilterOptions(command)
    .option("--by <tables>", `print these tables, of ${tables.join(",")} (default: model)`, tableList(tables))
    .option("--all", "print every row and figure, and without --by, every table")
    .addOption(new Option("--json", "print the report as JSON").conflicts("csv"))
    .option("--csv", "print the report as CSV")
    .option("--html <file>", "also write the report as one self-contained page", notEmpty);
}

export function filtersOf({ since, until, model, provider, host, tool }: Filters): Filters {
  if (since !== undefined && until !== undefined && since >= until)
    throw new Error("--since must be earlier than --until");
  return { since, until, model, provider, host, tool };
}
