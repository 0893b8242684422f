import { isFault } from "../engine/types.ts";
import type { EventRecord } from "../telemetry/event.ts";
import { expireKeptArguments, type KeptArguments, readKeptArguments } from "../telemetry/kept-arguments.ts";
import type { TelemetryLine, TelemetrySource } from "../telemetry/read.ts";
import type { Action, TelemetryRecord } from "../telemetry/record.ts";
import { type Fate, fateOf, hostOf, type RecordedCall, sessionKey, type Traits } from "./call.ts";
import { CallTable } from "./call-table.ts";
import { countEvent, noEvents } from "./counts.ts";
import { type Filters, passes } from "./filters.ts";

/** One faulty call, as `log --json` prints it. */
export interface FaultEntry extends Traits, Partial<KeptArguments> {
  time: string;
  session: string | null;
  callId: string | null;
  sentAs: string | null;
  action: Action;
  fate: Fate;
}

/** A stall has `hadCall` once the reply to its nudge has been seen. */
export type EventEntry = Extract<EventRecord, { event: "stall" | "loop" | "retry" }> & { hadCall?: boolean };

/** A fault's `record` is the first line that told of it. */
type Fault = RecordedCall & { record: TelemetryRecord };
export type Incident = Fault | { time: number; event: EventEntry };

/** As much of a session's id as `log` prints. */
export const SESSION_START = 12;
const SHORTEST_START = 8;

/** The faulty calls, stalls, loops and extra requests in the telemetry, as far as it has been read. */
export class IncidentLog {
  /** How many calls are recorded, faulty or not, whatever the filters. */
  calls = 0;
  /** Of the events that pass the filters. */
  readonly events = noEvents();
  private readonly table = new CallTable();
  private readonly faults = new Map<number, Fault>();
  /** Each session's nudge that waits for its reply. */
  private readonly nudges = new Map<string, { time: number; event: EventEntry }>();
  /** What is new since the last read, by a call's number or an event's own entry. */
  private readonly changed = new Map<number | EventEntry, Incident>();

  constructor(
    private readonly source: TelemetrySource,
    private readonly filters: Filters,
    private readonly session: string | undefined,
  ) {
    expireKeptArguments();
  }

  /** What is new since the last read, or has taken another turn, the oldest first. */
  async read(): Promise<Incident[]> {
    this.changed.clear();
    await this.source.read({ onCall: (line) => this.addLine(line), onEvent: (...line) => this.addEvent(...line) });
    return [...this.changed.values()]
      .filter((incident) => "event" in incident || passes(this.filters, incident.traits, incident.time))
      .sort((a, b) => a.time - b.time);
  }

  private addLine(line: TelemetryLine): void {
    const call = this.table.add(line);
    if (call.lines === 1) this.calls++;
    if (!isFault(call.traits.status) || !this.isInSession(line.record.session)) return;
    const known = this.faults.get(call.number);
    const fault = { ...call, record: known?.record ?? line.record };
    this.faults.set(call.number, fault);
    // Advice after a call changes nothing of what became of it.
    const isNews = !known || (known.action !== call.action && call.action !== "guided");
    if (isNews || this.changed.has(call.number)) this.changed.set(call.number, fault);
  }

  private addEvent(record: EventRecord, time: number): void {
    if (record.event === "error" || !this.isInSession(record.session) || !passes(this.filters, record, time)) return;
    countEvent(this.events, record);
    const session = sessionKey(record);
    if (record.event === "after-nudge") {
      const nudge = this.nudges.get(session);
      this.nudges.delete(session);
      if (nudge) this.changed.set(Object.assign(nudge.event, { hadCall: record.hadCall }), nudge);
      return;
    }
    const incident = { time, event: { ...record, host: hostOf(record.host) } };
    if (record.event === "stall" && record.action === "nudged") this.nudges.set(session, incident);
    this.changed.set(incident.event, incident);
  }

  private isInSession(session: string | null): boolean {
    if (this.session === undefined || session === this.session) return true;
    return this.session.length >= SHORTEST_START && (session?.startsWith(this.session) ?? false);
  }
}

export function providerOf(incident: Incident): string | null {
  return ("event" in incident ? incident.event : incident.traits).provider ?? null;
}

/** A program that reads `log --json` takes every line for a call, so an event has a call's keys too. */
export function withCallKeys(entry: FaultEntry | EventEntry): object {
  if (!("event" in entry)) return entry;
  const empty = { callId: null, tool: "", status: "valid", paths: [], problems: [], leak: false, sentAs: null };
  return { ...empty, rules: [entry.event], fate: null, action: "passed", ...entry };
}

export function entryOf(incident: Incident): FaultEntry | EventEntry {
  if ("event" in incident) return incident.event;
  const { traits, action, record } = incident;
  const { session, callId, sentAs = null } = record;
  return {
    time: new Date(incident.time).toISOString(),
    ...{ session, callId, ...traits, sentAs, action },
    fate: fateOf(incident) as Fate,
    ...readKeptArguments(record.kept),
  };
}
