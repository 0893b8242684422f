import type { Command } from "commander";
import { filtersOf, type ReportOptions, withReportOptions } from "./report-options.ts";
import { withExamples } from "./usage.ts";

async function stats(options: ReportOptions): Promise<void> {
  const filters = filtersOf(options);
  const report = await (await import("../src/reports/stats.ts")).reportOnTelemetry(filters);
  const advice = await (await import("./stats-advice.ts")).adviceOn(report);
  await (await import("./print-report.ts")).printReport(report, options, advice);
}

export function addStatsCommand(program: Command): void {
  const command = withReportOptions(program.command("stats"))
    .description("report what your models got wrong, from the hooks' telemetry")
    .action(stats);
  withExamples(command, [
    "tool-repair stats --since 7d",
    "tool-repair stats --model glm --json",
    "tool-repair stats --html report.html",
  ]);
}
