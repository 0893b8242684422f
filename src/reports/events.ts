// How the reports count and list what happens in a session apart from its calls.
import type { SessionEvent } from "../state/telemetry/event.ts";
import type { EventCounts } from "./report.ts";

/** A loop is recorded at its third round, and again each time that the number of rounds doubles. */
const ROUNDS_AT_SECOND_RECORD = 6;

export function countEvent(counts: EventCounts, event: SessionEvent): void {
  switch (event.event) {
    case "stall":
      counts.stalls++;
      if (event.action === "nudged") counts.nudges++;
      break;
    case "after-nudge":
      if (event.hadCall) counts.callsAfterNudge++;
      break;
    case "loop":
      if (event.repeats < ROUNDS_AT_SECOND_RECORD) counts.loops++;
      break;
    case "retry":
      counts.extraRequests++;
      counts.extraInputTokens += event.inputTokens ?? 0;
      counts.extraOutputTokens += event.outputTokens ?? 0;
  }
}
