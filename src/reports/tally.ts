// Counts calls, one session at a time, and events. breakdown.ts turns the counts into the report's figures.
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { SessionEvent } from "../state/telemetry/record.ts";
import { type Bucket, type Endpoint, summarize } from "./breakdown.ts";
import type { CallFacts, Filters, Names, RecordedCall } from "./call.ts";
import { CUT_OFF, DAY, LEAK, passes, UNKNOWN } from "./call.ts";
import type { SessionDay } from "./changes.ts";
import { LinesBySession } from "./join-lines.ts";
import { EVENT_COUNTS, type EventCounts, type Report, zeros } from "./report.ts";

/** A session id that is in use for longer is a fixed one, so each of its days counts as a session of its own. */
const MAX_SESSION_DAYS = 7;
/** A loop is recorded at its third round, and again each time that the number of rounds doubles. */
const ROUNDS_AT_SECOND_RECORD = 6;
/** Fewer lines between two garbage collections save memory, and cost time. */
const LINES_PER_COLLECTION = 8000;
const ANY_TOOL = "";
/** The kinds of fault that can be seen without the tool's schema. */
const KINDS_WITHOUT_SCHEMA = [
  LEAK,
  "parse-error",
  CUT_OFF,
  "(syntax)",
  "(marker)",
  "(tool)",
  "tool-name",
  "template-markers",
  "autolink",
];

export function countEvent(counts: EventCounts, record: SessionEvent): void {
  if (record.event === "stall") counts.stalls++;
  if (record.event === "stall" && record.action === "nudged") counts.nudges++;
  if (record.event === "after-nudge" && record.hadCall) counts.callsAfterNudge++;
  if (record.event === "loop" && record.repeats < ROUNDS_AT_SECOND_RECORD) counts.loops++;
  if (record.event === "copies") counts.copiedCalls++;
  if (record.event === "retry") {
    counts.extraRequests++;
    counts.extraInputTokens += record.inputTokens ?? 0;
    counts.extraOutputTokens += record.outputTokens ?? 0;
  }
}

export function namesIn(calls: readonly Names[]): Report["filteredOutNames"] {
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return {
    models: sorted(calls.map(({ model }) => model ?? UNKNOWN)),
    providers: sorted(calls.map(({ provider }) => provider || UNKNOWN)),
  };
}

export class Tally {
  private readonly endpoints = new Map<string, Endpoint>();
  /** By facts, then by day. */
  private readonly buckets = new Map<CallFacts, Map<number, Bucket>>();
  /** Whether a tool had no schema, in the last session that showed it. `ANY_TOOL` stands in for a tool not yet seen. */
  private readonly lacksSchema = new Map<string, boolean>();
  private readonly filteredOutFacts = new Set<CallFacts>();
  private filteredOut = 0;
  private sessions = 0;

  constructor(private readonly filters: Filters) {}

  /** `calls` are in the order that they were made. Without `hasId` they may be of many sessions, and have no order. */
  addSession(calls: readonly RecordedCall[], hasId: boolean): void {
    const isOneSession = hasId && (calls.at(-1)?.time ?? 0) - (calls[0]?.time ?? 0) < MAX_SESSION_DAYS * DAY;
    const number = ++this.sessions;
    const latest = new Map<Endpoint, SessionDay>();
    // By tool, the bucket of its last call, if that was a fault that the model had to correct itself.
    const uncorrected = new Map<string, Bucket>();
    this.noteSchemas(calls);
    for (const { facts, time } of calls) {
      // A correction is told by order alone. It counts even if the filters leave out the call that made it.
      const corrected = uncorrected.get(facts.tool);
      if (corrected) uncorrected.delete(facts.tool);
      if (corrected && hasId && facts.status === "valid") corrected.correctedNextTry++;
      if (!passes(this.filters, facts, time)) {
        this.filteredOut++;
        this.filteredOutFacts.add(facts);
        continue;
      }
      const day = Math.floor(time / DAY);
      const bucket = this.bucketOf(facts, day);
      bucket.calls++;
      if (facts.fate && facts.fate !== "saved") uncorrected.set(facts.tool, bucket);
      if (this.isFaultWithoutSchema(facts)) {
        bucket.faultsWithoutSchema++;
      } else if (facts.status !== "unchecked") {
        let sessionDay = latest.get(bucket.endpoint);
        if (sessionDay?.day !== day) {
          sessionDay = { session: `${number} ${isOneSession ? "" : day}`, day, calls: 0, faults: [] };
          latest.set(bucket.endpoint, sessionDay);
          bucket.endpoint.sessionDays.push(sessionDay);
        }
        sessionDay.calls++;
        if (facts.fate) sessionDay.faults.push(facts);
      }
    }
  }

  addEvent(event: SessionEvent & Names, time: number): void {
    // An `error` is a failure of ours, which `doctor` shows.
    if (event.event !== "error" && passes(this.filters, event, time)) countEvent(this.endpointOf(event).events, event);
  }

  report({ skippedLines, repeatedLines = 0 }: { skippedLines: number; repeatedLines?: number }): Report {
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    return {
      version: 1,
      filters: Object.fromEntries(filters),
      filteredOut: this.filteredOut,
      filteredOutNames: namesIn([...this.filteredOutFacts]),
      skippedLines,
      repeatedLines,
      ...summarize([...this.endpoints.values()]),
    };
  }

  /** A tool had no schema in a session if it had unchecked calls there, and no valid one. */
  private noteSchemas(calls: readonly RecordedCall[]): void {
    const seen = [...new Set(calls.map(({ facts }) => facts))];
    for (const status of ["unchecked", "valid"])
      for (const { tool } of seen.filter((facts) => facts.status === status))
        this.lacksSchema.set(tool, status === "unchecked").set(ANY_TOOL, status === "unchecked");
  }

  private isFaultWithoutSchema({ kinds, tool }: CallFacts): boolean {
    if (!kinds.some((kind) => KINDS_WITHOUT_SCHEMA.includes(kind))) return false;
    return this.lacksSchema.get(tool) ?? this.lacksSchema.get(ANY_TOOL) ?? false;
  }

  private bucketOf(facts: CallFacts, day: number): Bucket {
    const byDay = this.buckets.get(facts) ?? this.buckets.getOrInsert(facts, new Map());
    const known = byDay.get(day);
    if (known) return known;
    const endpoint = this.endpointOf(facts);
    const bucket = { endpoint, facts, day, calls: 0, correctedNextTry: 0, faultsWithoutSchema: 0 };
    endpoint.buckets.push(bucket);
    return byDay.getOrInsert(day, bucket);
  }

  private endpointOf(names: Names): Endpoint {
    const [model, provider] = [names.model ?? UNKNOWN, names.provider || UNKNOWN];
    const create = (): Endpoint => ({ model, provider, buckets: [], events: zeros(EVENT_COUNTS), sessionDays: [] });
    return this.endpoints.getOrInsertComputed(JSON.stringify([model, provider]), create);
  }
}

export async function reportOnTelemetry(source: TelemetrySource, filters: Filters): Promise<Report> {
  const [lines, tally] = [new LinesBySession(LINES_PER_COLLECTION), new Tally(filters)];
  await source.read(({ record, time }, isImported) => {
    if ("event" in record) tally.addEvent(record, time);
    else lines.add(record, time, isImported);
  });
  for (const key of lines.sessions.keys()) {
    // The key ends with its separator where the host gave no session id.
    tally.addSession(lines.callsOf(key), !key.endsWith("\0"));
    lines.sessions.delete(key);
  }
  return tally.report(source);
}
