import { isFault } from "../engine/types.ts";
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { Action, EventRecord, TelemetryRecord } from "../state/telemetry/record.ts";
import { expireKeptArguments, type KeptArguments, readKeptArguments } from "../state/telemetry/recorder.ts";
import { type CallFacts, hostOf, type RecordedCall, sessionKey } from "./call.ts";
import { eventKindOf } from "./events.ts";
import { type Filters, passes } from "./filters.ts";
import { EVENT_COUNTS, zeros } from "./report.ts";
import { LinesBySession } from "./stats.ts";

/** One faulty call, as `log --json` prints it. */
export interface FaultEntry
  extends Omit<CallFacts, "stage" | "isImported" | "index" | "kinds">,
    Partial<KeptArguments> {
  time: string;
  session: string | null;
  callId: string | null;
  sentAs: string | null;
}

/** A stall has `hadCall` once the reply to its nudge has been seen. */
export type EventEntry = Exclude<EventRecord, { event: "after-nudge" | "error" }> & { hadCall?: boolean };

interface FaultyLine {
  record: TelemetryRecord;
  /** Its place among all faulty lines, which orders calls of the same time. */
  order: number;
  /** The call's action when an earlier read listed it. */
  listedAction?: Action;
}

type FaultIncident = RecordedCall & FaultyLine;
type EventIncident = { time: number; event: EventEntry };
export type Incident = FaultIncident | EventIncident;

const MIN_SESSION_PREFIX = 8;

/** The faulty calls and the events in the telemetry, as far as it has been read. */
export class IncidentLog {
  /** Of the events that pass the filters. */
  readonly events = zeros(EVENT_COUNTS);
  /** It collects garbage less often than `stats`, because each collection also has to visit every faulty line. */
  readonly lines = new LinesBySession(100_000);
  /** By session, then by line number. */
  private readonly faultyLines = new Map<string, Map<number, FaultyLine>>();
  private faultyLineCount = 0;
  private readonly callCounts = new Map<string, { all: number; unchecked: number }>();
  /** Each session's nudge that waits for its reply. */
  private readonly nudges = new Map<string, EventIncident>();

  constructor(
    private readonly source: TelemetrySource,
    private readonly filters: Filters,
    private readonly session: string | undefined,
  ) {
    expireKeptArguments();
  }

  /** How many calls are recorded, faulty or not, whatever the filters. */
  countCalls(which: "all" | "unchecked"): number {
    return [...this.callCounts.values()].reduce((sum, counts) => sum + counts[which], 0);
  }

  /** What is new since the last read, or has ended differently since, the oldest first. */
  async read(): Promise<Incident[]> {
    const sessions = new Set<string>();
    const events = new Set<EventIncident | undefined>();
    await this.source.read(({ record, time }, isImported) => {
      if ("event" in record) {
        events.add(this.addEvent(record, time));
        return;
      }
      const [key, line] = [sessionKey(record), this.lines.add(record, time, isImported)];
      sessions.add(key);
      if (isFault(record.status) && this.isChosen(record.session))
        this.faultyLines.getOrInsert(key, new Map()).set(line, { record, order: this.faultyLineCount++ });
    });
    const faults = [...sessions].flatMap((key) => this.newFaultsIn(key)).sort((a, b) => a.order - b.order);
    return [...faults, ...events].filter((incident) => incident !== undefined).sort((a, b) => a.time - b.time);
  }

  private newFaultsIn(key: string): FaultIncident[] {
    const calls = this.lines.callsOf(key);
    this.callCounts.set(key, {
      all: calls.length,
      unchecked: calls.filter(({ facts }) => facts.status === "unchecked").length,
    });
    return calls.flatMap(({ facts, time, mainLine }) => {
      const line = this.faultyLines.get(key)?.get(mainLine);
      if (!line || !passes(this.filters, facts, time)) return [];
      // A note after a call does not change what became of it.
      if (line.listedAction && (line.listedAction === facts.action || facts.action === "guided")) return [];
      line.listedAction = facts.action;
      return { facts, time, ...line };
    });
  }

  /** Gives the incident that the event adds or changes. */
  private addEvent(record: EventRecord, time: number): EventIncident | undefined {
    if (record.event === "error" || !this.isChosen(record.session) || !passes(this.filters, record, time)) return;
    eventKindOf(record).count(this.events, record);
    const key = sessionKey(record);
    if (record.event === "after-nudge") {
      const nudge = this.nudges.get(key);
      this.nudges.delete(key);
      if (nudge) nudge.event.hadCall = record.hadCall;
      return nudge;
    }
    const incident = { time, event: { ...record, host: hostOf(record.host) } };
    if (record.event === "stall" && record.action === "nudged") this.nudges.set(key, incident);
    return incident;
  }

  private isChosen(session: string | null): boolean {
    if (this.session === undefined || session === this.session) return true;
    return this.session.length >= MIN_SESSION_PREFIX && (session?.startsWith(this.session) ?? false);
  }
}

export function providerOf(incident: Incident): string | null {
  return ("event" in incident ? incident.event : incident.facts).provider ?? null;
}

/** A program that reads `log --json` may take every line for a call, so an event has a call's keys too. */
export function withCallKeys(entry: FaultEntry | EventEntry): object {
  if (!("event" in entry)) return entry;
  const empty = { callId: null, tool: "", status: "valid", paths: [], problems: [], leak: false, sentAs: null };
  return { ...empty, rules: [entry.event], fate: null, action: "passed", ...entry };
}

export function entryOf(incident: Incident): FaultEntry | EventEntry {
  if ("event" in incident) return incident.event;
  const { host, model, provider, tool, status, rules, paths, problems, leak, action, fate } = incident.facts;
  const { session, callId, sentAs = null, kept } = incident.record;
  return {
    time: new Date(incident.time).toISOString(),
    ...{ session, callId, host, model, provider, tool, status, rules, paths, problems, leak, sentAs, action, fate },
    ...readKeptArguments(kept),
  };
}
