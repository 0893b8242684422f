// What one call or event adds to the figures.
import type { SessionEvent } from "../telemetry/event.ts";
import { fateOf, type RecordedCall } from "./call.ts";
import { COUNTS, type Counts, checkedCalls, EVENT_COUNTS, type EventCounts, type Figures } from "./report.ts";

/** A loop is recorded at its third round, and again at each doubling. */
const SECOND_NOTE = 6;

const zeros = <Name extends string>(names: readonly Name[]): Record<Name, number> =>
  Object.fromEntries(names.map((name) => [name, 0])) as Record<Name, number>;

export const noCounts = (): Counts => zeros(COUNTS);
export const noEvents = (): EventCounts => zeros(EVENT_COUNTS);

export function addUp<Name extends string>(sum: Record<Name, number>, counts: Record<Name, number>): void {
  for (const name in counts) sum[name] += counts[name];
}

export function figuresOf(counts: Counts): Figures {
  const shareOf = (calls: number): number => (calls === 0 ? 0 : counts.faults / calls);
  return { ...counts, faultRate: shareOf(counts.calls), checkedFaultRate: shareOf(checkedCalls(counts)) };
}

export function countCall(counts: Counts, call: RecordedCall): void {
  const { status, leak } = call.traits;
  const fate = fateOf(call);
  counts.calls++;
  if (fate) {
    counts.faults++;
    counts[fate]++;
  }
  if (leak) counts.leaks++;
  if (status === "repaired") counts.repairable++;
  else if (status === "rejected") counts.refused++;
  else if (status === "unchecked") counts.unchecked++;
  if (call.action === "rewritten" && status !== "rejected") counts.repairedInPlace++;
  else if (call.action === "blocked") counts.blocked++;
  else if (call.action === "host-refused") counts.hostRefused++;
}

export function countCorrection(counts: Counts): void {
  counts.correctedNextTry++;
}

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
      if (event.repeats < SECOND_NOTE) counts.loops++;
      break;
    case "retry":
      counts.extraRequests++;
      counts.extraInputTokens += event.inputTokens ?? 0;
      counts.extraOutputTokens += event.outputTokens ?? 0;
  }
}
