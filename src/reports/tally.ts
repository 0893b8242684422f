// Counts calls and events, and makes the report from the counts.
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { SessionEvent } from "../state/telemetry/record.ts";
import { type Bucket, breakdownOf, byName, type Endpoint, mostFaultsFirst } from "./breakdown.ts";
import type { CallFacts, Filters, Names, RecordedCall } from "./call.ts";
import { CUT_OFF, DAY, dayName, LEAK, passes, UNKNOWN } from "./call.ts";
import { differClearly, findChanges, type SessionDay } from "./changes.ts";
import { LinesBySession } from "./join-lines.ts";
import type { EventCounts, ModelBreakdown, Report } from "./report.ts";
import { byRate, EVENT_COUNTS, isRanked, zeros } from "./report.ts";

/** A session id that is in use for longer is a fixed one, so each of its days counts as a session of its own. */
const MAX_SESSION_DAYS = 7;
/** Rankings and advice rest on the report's last days: this many, or more if they hold too few calls. */
const RECENT_DAYS = 7;
const MIN_RECENT_CALLS = 50;
/** A loop is recorded at its third round, and again each time that the number of rounds doubles. */
const ROUNDS_AT_SECOND_RECORD = 6;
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

/** Gives `undefined` if all days are recent. */
function firstRecentDay(buckets: readonly Bucket[]): number | undefined {
  const latestFirst = buckets.toSorted((a, b) => b.day - a.day);
  let calls = 0;
  const enough = latestFirst.find((bucket) => {
    calls += bucket.calls;
    return calls >= MIN_RECENT_CALLS;
  });
  const day = Math.min((latestFirst[0]?.day ?? 0) - RECENT_DAYS + 1, enough?.day ?? Number.NEGATIVE_INFINITY);
  return buckets.some((bucket) => bucket.day < day) ? day : undefined;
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
      const needsNoSchema = facts.kinds.some((kind) => KINDS_WITHOUT_SCHEMA.includes(kind));
      if (needsNoSchema && (this.lacksSchema.get(facts.tool) ?? this.lacksSchema.get(ANY_TOOL))) {
        bucket.faultsWithoutSchema++;
      } else if (facts.status !== "unchecked") {
        let sessionDay = latest.get(bucket.endpoint);
        if (sessionDay?.day !== day) {
          sessionDay = { session: `${number} ${isOneSession || day}`, day, calls: 0, faults: [] };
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
    const endpoints = [...this.endpoints.values()];
    const since = firstRecentDay(endpoints.flatMap(({ buckets }) => buckets));
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    const models = [...Map.groupBy(endpoints, ({ model }) => model)]
      .map(([name, own]) => ({ name, ...breakdownOf(own, since) }))
      .sort((a, b) => mostFaultsFirst(a.total, b.total) || byName(a, b));
    const [worst, next] = models.filter(({ total }) => isRanked(total.recent)).sort((a, b) => byRate(a.total, b.total));
    const recentDays = ({ name }: ModelBreakdown): SessionDay[] =>
      endpoints.flatMap(({ model, sessionDays }) =>
        sessionDays.filter(({ day }) => model === name && day >= (since ?? day)),
      );
    const hasWorst = worst !== undefined && worst.total.recent.checkedFaultRate > 0;
    return {
      version: 1,
      filters: Object.fromEntries(filters),
      filteredOut: this.filteredOut,
      filteredOutNames: namesIn([...this.filteredOutFacts]),
      skippedLines,
      repeatedLines,
      ...breakdownOf(endpoints, since),
      models,
      recentSince: since === undefined ? null : dayName(since),
      worstModel: hasWorst ? worst.name : null,
      closeToWorst: hasWorst && next && !differClearly(recentDays(worst), recentDays(next)) ? next.name : null,
      ...findChanges(endpoints),
    };
  }

  /** A tool had no schema in a session if it had unchecked calls there, and no valid one. */
  private noteSchemas(calls: readonly RecordedCall[]): void {
    const seen = [...new Set(calls.map(({ facts }) => facts))];
    for (const status of ["unchecked", "valid"])
      for (const { tool } of seen.filter((facts) => facts.status === status))
        this.lacksSchema.set(tool, status === "unchecked").set(ANY_TOOL, status === "unchecked");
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
