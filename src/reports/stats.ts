import { telemetryFiles } from "../telemetry/append.ts";
import { readTelemetry } from "../telemetry/read.ts";
import { CallTable } from "./call-table.ts";
import type { Filters } from "./filters.ts";
import type { Report } from "./report.ts";
import { Tally } from "./tally.ts";

export async function reportOnTelemetry(filters: Filters): Promise<Report> {
  const table = new CallTable();
  const skippedLines = await readTelemetry(telemetryFiles(), (record, time) => table.add(record, time));
  // Otherwise the garbage of counting would pile up on that of reading.
  Bun.gc(true);
  const tally = new Tally(filters);
  table.forEach((call, previous) => {
    tally.add(call, previous);
  });
  return tally.report(skippedLines);
}
