import type { Command } from "commander";
import { TABLES } from "../src/reports/report.ts";
import { filtersOf, type ReportOptions, withReportOptions } from "./report-options.ts";
import { withExamples } from "./usage.ts";

async function stats(options: ReportOptions): Promise<void> {
  const filters = filtersOf(options);
  const report = await (await import("../src/reports/call-table.ts")).reportOnTelemetry(filters);
  const advice = await (await import("./stats-advice.ts")).adviceOnRecording(report.total.calls + report.filteredOut);
  await (await import("./print-report.ts")).printReport(report, options, advice);
}

export function addStatsCommand(program: Command): void {
  const command = withReportOptions(program.command("stats"), TABLES)
    .description("report what your models got wrong, from the hooks' telemetry")
    .action(stats);
  withExamples(command, [
    "tool-repair stats --since 7d",
    "tool-repair stats --model glm --by tool,field",
    "tool-repair stats --html report.html",
  ]);
}
