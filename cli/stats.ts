// The command `stats`, whose options, output and advice `scan` and `log` share.
import { existsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { DAY, dayName, type Filters } from "../src/reports/call.ts";
import { toCsv } from "../src/reports/print/csv.ts";
import { SCAN_TABLES, TABLES, type TableName } from "../src/reports/print/tables.ts";
import { paragraph, toText } from "../src/reports/print/text.ts";
import type { Report } from "../src/reports/report.ts";
import type { LogFormat } from "../src/reports/scan/log-format.ts";
import { reportOnTelemetry } from "../src/reports/tally.ts";
import { statePath } from "../src/state/config/environment.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { PooledTelemetry, TelemetryReader, type TelemetrySource } from "../src/state/telemetry/read.ts";
import { causeOf, PRIVATE_FILE } from "../src/util/files.ts";
import { isTerminal, printableJson, printLine } from "../src/util/terminal.ts";
import { choice, notEmpty, printToStderr } from "./shared.ts";

export interface ReportOptions extends Filters {
  json?: boolean;
  csv?: boolean;
  html?: string;
  all?: boolean;
  by?: TableName[];
}

const UNITS: Readonly<Record<string, number>> = { m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY };
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?(Z|[+-]\d\d:\d\d)?$/;

/** An age or an ISO time, in UTC unless it names a zone. A bare date includes its whole day, as a start or as an end. */
function parseTime(text: string, isEnd: boolean): number {
  const [, amount, unit] = /^(\d{1,6})([mhdw])$/.exec(text) ?? [];
  if (unit) return Date.now() - Number(amount) * (UNITS[unit] as number);
  const [, date = "", clock, zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const time = Date.parse(`${date}${clock ?? "T00:00"}${zone}`);
  // `Date.parse` takes February 30 for a day in March.
  if (!date || Number.isNaN(time) || dayName(Date.parse(date) / DAY) !== date)
    throw new InvalidArgumentError("Give an age such as 30m, 12h, 7d or 4w, or a date such as 2026-01-31.");
  return isEnd && !clock ? time + DAY : time;
}

export function withFilterOptions(command: Command): Command {
  const hosts = [...HOSTS.map(({ name }) => name), "proxy"];
  return command
    .option("--since <when>", "start at this age (30m, 12h, 7d, 4w) or UTC date", (text) => parseTime(text, false))
    .option("--until <when>", "end at this age, or with this UTC date", (text) => parseTime(text, true))
    .option("--model <text>", "only models whose name contains this text, ignoring case", notEmpty)
    .option("--provider <text>", "only providers whose name contains this text, ignoring case", notEmpty)
    .addOption(choice("--host <host>", "only this agent's calls", hosts))
    .option("--tool <name>", "only this tool; a final * matches any ending", notEmpty);
}

export function withReportOptions(command: Command, tables: readonly TableName[]): Command {
  const parseTables = (text: string, earlier: TableName[] = []): TableName[] => {
    const names = text.split(",").map((name) => name.trim()) as TableName[];
    if (names.every((name) => tables.includes(name))) return [...new Set([...earlier, ...names])];
    throw new InvalidArgumentError(`The tables are ${tables.join(", ")}.`);
  };
  return withFilterOptions(command)
    .option("--by <tables>", `the tables to print, with commas: ${tables.join(", ")} (default: model)`, parseTables)
    .option("--all", "print every row and column, and without --by, every table")
    .addOption(new Option("--json", "print the report as JSON").conflicts("csv"))
    .option("--csv", "print the report as CSV")
    .option("--html <file>", "also write the report as a web page with charts, which needs no network", notEmpty);
}

export function filtersOf({ since, until, model, provider, host, tool }: Filters): Filters {
  if (since !== undefined && until !== undefined && since >= until)
    throw new Error("--since must be earlier than --until");
  return { since, until, model, provider, host, tool };
}

function writePage(page: string, path: string): void {
  try {
    writeFileSync(path, page, { mode: PRIVATE_FILE });
  } catch (error) {
    const cause = existsSync(dirname(path)) ? causeOf(error) : "its folder does not exist";
    throw new Error(`--html: cannot write ${path}: ${cause}`);
  }
}

/** `advice` follows the tables, or goes to stderr where stdout is for a program. */
export async function printReport(report: Report, options: ReportOptions, advice: readonly string[]): Promise<void> {
  const { html, all = false, by: tables = all ? SCAN_TABLES : ["model" as const] } = options;
  if (html !== undefined) writePage((await import("../src/reports/print/page.ts")).toPage(report, advice, all), html);
  const notes = html === undefined ? advice : [...advice, `Wrote ${html}`];
  if (options.json || options.csv) {
    await printLine(options.json ? printableJson(report) : toCsv(report));
    return printToStderr(notes);
  }
  const colour = !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(1);
  await printLine([toText(report, { colour, all, tables }), paragraph(notes)].filter(Boolean).join("\n\n"));
}

export function logFormats(): Promise<LogFormat[]> {
  return Promise.all(HOSTS.flatMap((host) => host.logFormat?.() ?? []));
}

/** The files that the user named, or else this machine's own telemetry. */
export function openTelemetry(paths: readonly string[], follows = false): TelemetrySource {
  return paths.length > 0 ? new PooledTelemetry(paths) : new TelemetryReader(follows);
}

/** What to tell the user about telemetry that has been read. This machine's settings do not bear on named files. */
export async function adviceOn(
  { otherFiles }: TelemetrySource,
  paths: string[],
  recordedCalls: number,
): Promise<string[]> {
  if (!otherFiles) return adviceOnRecording(recordedCalls);
  const advice = otherFiles.map((path) => `Passed over ${path}, which is not telemetry.`);
  const nextStep = `Name a copy of calls.jsonl, from ~/.tool-repair/telemetry on a machine where an agent has run with tool-repair. For a host's own logs, run \`tool-repair scan PATH\`.`;
  return recordedCalls > 0 ? advice : [...advice, `No call is recorded in ${paths.join(", ")}.`, nextStep];
}

/** Why calls may be missing from the telemetry, and how to get them. */
async function adviceOnRecording(recordedCalls: number): Promise<string[]> {
  const advice: string[] = [];
  if (recordedCalls === 0) {
    advice.push(
      `No calls are recorded in ${statePath("telemetry")} yet.`,
      "To report on your agents' past sessions, run `tool-repair scan`.",
      "To add their calls here, run `tool-repair scan --import`.",
      "To record new calls, run `tool-repair install` or `tool-repair proxy`.",
      "If you have done so and started a new session, run `tool-repair doctor`.",
    );
  }
  try {
    const { path, given } = loadConfig();
    if (given.telemetry === false)
      advice.push(
        `Nothing new is recorded, because "telemetry" is false in ${path}.`,
        "Run `tool-repair config set telemetry true` to record again.",
      );
  } catch (error) {
    advice.push(`No call is checked, because the settings cannot be used: ${(error as Error).message}`);
  }
  for (const format of await logFormats()) advice.push(...((await format.advice?.()) ?? []));
  return advice;
}

async function stats(paths: string[], options: ReportOptions): Promise<void> {
  const source = openTelemetry(paths);
  const report = await reportOnTelemetry(source, filtersOf(options));
  await printReport(report, options, await adviceOn(source, paths, report.total.calls + report.filteredOut));
}

export const TELEMETRY_PATHS = ["[path...]", "telemetry files, or folders of them (default: this machine's)"] as const;

const HELP = `
Reads the telemetry: the calls that an install or the proxy has recorded in
~/.tool-repair/telemetry. It holds no arguments, and is sent nowhere. For
sessions from before the install, run \`tool-repair scan\`.

Examples:
  tool-repair stats --since 7d
  tool-repair stats --model glm --by tool,field
  tool-repair stats team/*.jsonl --by provider
  tool-repair stats --html report.html`;

export function defineStats(command: Command): void {
  withReportOptions(command, TABLES)
    .description("report which models get calls wrong, how, and since when")
    .argument(...TELEMETRY_PATHS)
    .addHelpText("after", HELP)
    .action(stats);
}
