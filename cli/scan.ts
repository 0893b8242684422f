import type { Command } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { SCAN_TABLES } from "../src/reports/print/tables.ts";
import type { ScanFindings } from "../src/reports/report.ts";
import { Importer } from "../src/reports/scan/importer.ts";
import { usualPaths } from "../src/reports/scan/log-files.ts";
import type { LogFormat } from "../src/reports/scan/log-format.ts";
import { Scan } from "../src/reports/scan/scan.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { mergeSettings } from "../src/state/config/settings.ts";
import { requireFolder } from "../src/state/schemas/directory.ts";
import { listFolder } from "../src/util/files.ts";
import { isTerminal } from "../src/util/terminal.ts";
import { CONFIG_OPTION, SCHEMAS_OPTION } from "./shared.ts";
import { filtersOf, logFormats, printReport, type ReportOptions, withReportOptions } from "./stats.ts";

interface ScanOptions extends ReportOptions {
  import?: boolean;
  schemas?: string;
  config?: string;
}

const LONG_RUN_BYTES = 4 * 2 ** 20;
const BAR_WIDTH = 24;
const CLEAR_LINE = "\r\x1b[K";

let shownPercent: number | undefined;

/** Draws a bar on stderr, if that is a terminal and the run is long. */
function showProgress(doneBytes: number, totalBytes: number): void {
  const percent = Math.floor((doneBytes / totalBytes) * 100);
  if (totalBytes < LONG_RUN_BYTES || percent === shownPercent || process.env.TERM === "dumb" || !isTerminal(2)) return;
  shownPercent = percent;
  const bar = "█".repeat(Math.round((percent / 100) * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  process.stderr.write(`${CLEAR_LINE}${bar} ${percent}% of ${Math.ceil(totalBytes / 2 ** 20)} MB`);
}

/** The hosts that have left a history on this machine, in a form that `scan` cannot read. */
async function findUnreadHosts(formats: readonly LogFormat[]): Promise<ScanFindings["unreadHosts"]> {
  const withoutDatabase = formats.filter((format) => format.database && usualPaths(format).length === 0);
  return [
    ...HOSTS.flatMap(({ name, historyFolder }) => (historyFolder ? [{ host: name, folder: historyFolder() }] : [])),
    ...withoutDatabase.flatMap(({ host, usualFolders }) =>
      usualFolders().map((folder) => ({ host: host.name, folder })),
    ),
  ].filter(({ folder }) => listFolder(folder).length > 0);
}

async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const filters = filtersOf(options);
  requireFolder(options.schemas);
  const config = loadConfig(options.config);
  const settings = mergeSettings(config.given);
  if (options.import && !settings.telemetry) throw new Error(`--import: "telemetry" is false in ${config.path}`);
  const importer = options.import ? await Importer.open() : undefined;
  const formats = await logFormats();
  const unreadHosts = paths.length > 0 ? [] : await findUnreadHosts(formats);
  const request = { paths, formats, filters, settings, importer, schemaFolder: options.schemas };
  const report = await new Scan({ ...request, onProgress: showProgress }).run(unreadHosts).finally(() => {
    if (shownPercent !== undefined) process.stderr.write(CLEAR_LINE);
  });

  const advice = [...report.scan.unreadable];
  if (report.scan.files === 0) {
    const searched = paths.length > 0 ? paths : formats.flatMap(({ usualFolders }) => usualFolders());
    advice.push("Found no logs in", ...searched.map((path) => `- ${path}`));
    advice.push("If they lie elsewhere, name a log or its folder: `tool-repair scan PATH`");
  }
  for (const { host, folder } of unreadHosts)
    advice.push(
      `Found the history of ${host} in ${folder}, but cannot read it. \`tool-repair stats\` has the calls made through tool-repair.`,
    );
  if (importer) advice.push(`Calls added to the telemetry: ${importer.added}`);
  await printReport(report, options, advice);
}

const HELP = `
Checks the calls in your agents' own session logs, so it works before anything
is installed. It reads the logs of Claude Code, DSH, OpenCode, Kilo, pi and
Hermes, and changes none of them. The report is that of \`tool-repair stats\`,
with the longest retry loops (--by loop) and misnamed fields (--by alias).

Examples:
  tool-repair scan --since 30d
  tool-repair scan ~/.dsh/sessions --import
  tool-repair scan --html report.html`;

export function defineScan(command: Command): void {
  withReportOptions(command, SCAN_TABLES)
    .description("report the faulty calls in past sessions; needs no install")
    .argument("[path...]", "session logs, or folders of them (default: each agent's own folder)")
    .option("--import", "add the calls that were not recorded to the telemetry, for stats and log")
    .option(...SCHEMAS_OPTION)
    .option(...CONFIG_OPTION)
    .addHelpText("after", HELP)
    .action(scan);
}
