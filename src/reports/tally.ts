import type { SessionEvent } from "../state/telemetry/record.ts";
import { type Bucket, breakdownOf, byName, type Counted, mostFaultsFirst } from "./breakdown.ts";
import { type CallFacts, needsNoSchema, type RecordedCall } from "./call.ts";
import { findChanges, type History, type SessionDay, sampleOf } from "./changes.ts";
import { eventKindOf } from "./events.ts";
import { DAY, dayName, type Filters, type Names, namesIn, passes } from "./filters.ts";
import { differClearly, type Sample } from "./rates.ts";
import { byRate, EVENT_COUNTS, isRanked, type ModelBreakdown, type Report, UNKNOWN, zeros } from "./report.ts";

/** One model at one provider. */
interface Endpoint extends Counted, History {}
type EndpointBucket = Bucket & { endpoint: Endpoint };

/** An id that is in use for longer names no single conversation, so each of its days counts as a session. */
const MAX_SESSION_DAYS = 7;
/** Rankings and advice rest on the report's last days: this many, or more if they hold too few calls. */
const RECENT_DAYS = 7;
const MIN_RECENT_CALLS = 50;
const ANY_TOOL = "";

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

/** Counts calls one session at a time, and makes the report from the counts. */
export class Tally {
  /** By model, then by provider. */
  private readonly endpoints = new Map<string, Map<string, Endpoint>>();
  /** By facts, then by day. */
  private readonly buckets = new Map<CallFacts, Map<number, EndpointBucket>>();
  /** By tool: whether its calls went unchecked in the last session that showed it. */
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
      // A correction counts even if the filters leave out the call that made it.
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
      // Without a schema a tool's good calls are unchecked, so its faults alone would make a rate of 100%.
      if (needsNoSchema(facts) && (this.lacksSchema.get(facts.tool) ?? this.lacksSchema.get(ANY_TOOL))) {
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
    if (event.event !== "error" && passes(this.filters, event, time))
      eventKindOf(event).count(this.endpointOf(event).events, event);
  }

  report({ skippedLines, repeatedLines = 0 }: { skippedLines: number; repeatedLines?: number }): Report {
    const endpoints = [...this.endpoints.values()].flatMap((providers) => [...providers.values()]);
    const since = firstRecentDay(endpoints.flatMap(({ buckets }) => buckets));
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    const models = [...this.endpoints]
      .map(([name, providers]) => ({ name, ...breakdownOf([...providers.values()], since) }))
      .sort((a, b) => mostFaultsFirst(a.total, b.total) || byName(a, b));
    const [worst, next] = models.filter(({ total }) => isRanked(total.recent)).sort((a, b) => byRate(a.total, b.total));
    const recentSamples = ({ name }: ModelBreakdown): Sample[] =>
      endpoints
        .flatMap(({ model, sessionDays }) => (model === name ? sessionDays : []))
        .flatMap((each) => (each.day >= (since ?? each.day) ? sampleOf(each) : []));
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
      closeToWorst: hasWorst && next && !differClearly(recentSamples(worst), recentSamples(next)) ? next.name : null,
      ...findChanges(endpoints),
    };
  }

  /** One valid call shows that a tool had a schema in this session. */
  private noteSchemas(calls: readonly RecordedCall[]): void {
    const seen = [...new Set(calls.map(({ facts }) => facts))];
    for (const status of ["unchecked", "valid"])
      for (const { tool } of seen.filter((facts) => facts.status === status))
        this.lacksSchema.set(tool, status === "unchecked").set(ANY_TOOL, status === "unchecked");
  }

  private bucketOf(facts: CallFacts, day: number): EndpointBucket {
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
    return this.endpoints.getOrInsertComputed(model, () => new Map()).getOrInsertComputed(provider, create);
  }
}
