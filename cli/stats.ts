import type { Command } from "commander";
import { TABLES } from "../src/reports/report.ts";
import { filtersOf, type ReportOptions, withReportOptions } from "./report-options.ts";
import { withExamples } from "./usage.ts";

async function stats(paths: string[], options: ReportOptions): Promise<void> {
  const filters = filtersOf(options);
  const { adviceOn, openTelemetry } = await import("./stats-advice.ts");
  const source = openTelemetry(paths);
  const report = await (await import("../src/reports/stats.ts")).reportOnTelemetry(source, filters);
  const advice = await adviceOn(source, paths, report.total.calls + report.filteredOut);
  await (await import("./print-report.ts")).printReport(report, options, advice);
}

export function addStatsCommand(program: Command): void {
  const command = withReportOptions(program.command("stats"), TABLES)
    .description("report what your models got wrong, from the hooks' telemetry")
    .argument("[path...]", "telemetry files to pool, or folders of them (default: this machine's)")
    .action(stats);
  withExamples(command, [
    "tool-repair stats --since 7d",
    "tool-repair stats --model glm --by tool,field",
    "tool-repair stats team/*.jsonl --by provider",
    "tool-repair stats --html report.html",
  ]);
}
