import type { Command } from "commander";
import { loadConfig } from "../src/config/load.ts";
import { DEFAULT_SETTINGS } from "../src/config/settings.ts";
import { ProgressBar } from "./progress-bar.ts";
import { filtersOf, type ReportOptions, withReportOptions } from "./report-options.ts";
import { requireFolder } from "./require-folder.ts";
import { withExamples } from "./usage.ts";

interface ScanOptions extends ReportOptions {
  import?: boolean;
  schemas?: string;
  config?: string;
}

async function scan(paths: string[], options: ScanOptions): Promise<void> {
  const filters = filtersOf(options);
  await requireFolder(options.schemas);
  const config = await loadConfig(options.config);
  const settings = { ...DEFAULT_SETTINGS, ...config.given };
  if (options.import && !settings.telemetry) throw new Error(`--import: "telemetry" is false in ${config.path}`);
  const importer = options.import ? await (await import("../src/reports/scan/importer.ts")).Importer.open() : undefined;
  const { scanLogs } = await import("../src/reports/scan/scan.ts");
  const bar = ProgressBar.onTerminal();
  const report = await scanLogs({
    paths,
    filters,
    settings,
    importer,
    schemaFolder: options.schemas,
    onProgress: (done, total) => bar?.show(done, total),
  }).finally(() => bar?.clear());

  const advice = [...(report.scan?.unreadable ?? [])];
  if (report.scan?.files === 0) {
    const searched = paths.length > 0 ? paths : (await import("../src/reports/scan/find-logs.ts")).usualFolders();
    advice.push(`Found no logs in ${searched.join(" or ")}.`, "Name a log or its folder: tool-repair scan PATH");
  }
  if (importer) advice.push(`Calls added to the telemetry: ${importer.added}`);
  await (await import("./print-report.ts")).printReport(report, options, advice);
}

export function addScanCommand(program: Command): void {
  const command = withReportOptions(program.command("scan"))
    .description("replay past Claude Code and DSH logs through the engine, and report on them")
    .argument("[path...]", "logs, or folders of them (default: the hosts' own folders)")
    .option("--import", "add the calls that the telemetry lacks to it")
    .option("--schemas <dir>", "judge by these <tool>.json schemas rather than those in the logs")
    .option("--config <file>", "try the settings in this file instead of config.json")
    .action(scan);
  withExamples(command, [
    "tool-repair scan --since 30d",
    "tool-repair scan ~/.dsh/sessions --import",
    "tool-repair scan --html report.html",
  ]);
}
