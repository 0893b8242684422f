import type { TelemetrySource } from "../telemetry/read.ts";
import type { RecordedCall } from "./call.ts";
import { CallTable } from "./call-table.ts";
import type { Filters } from "./filters.ts";
import type { Report } from "./report.ts";
import { Tally } from "./tally.ts";

/**
 * Left to itself, the collector lets garbage grow to several times the table's size, at times that differ from run to
 * run. A collection is quick, since it has only the table's distinct objects to visit.
 */
const STEPS_PER_COLLECTION = 4000;

export async function reportOnTelemetry(source: TelemetrySource, filters: Filters): Promise<Report> {
  const [table, tally] = [new CallTable(), new Tally(filters)];
  let steps = 0;
  const step = (): void => {
    if (++steps < STEPS_PER_COLLECTION + table.objects) return;
    steps = 0;
    Bun.gc(true);
  };
  await source.read({
    onCall(line) {
      table.add(line);
      step();
    },
    onEvent(event, time) {
      tally.addEvent(event, time);
      step();
    },
    onCopy: step,
  });
  for (const { calls, isNamed } of table.bySession()) {
    const previous = new Map<string, RecordedCall>();
    for (const call of calls) {
      tally.add(call, previous.get(call.traits.tool));
      // Calls without a session have no order among them.
      if (isNamed) previous.set(call.traits.tool, call);
      step();
    }
    tally.endSession(isNamed);
  }
  return tally.report(source);
}
