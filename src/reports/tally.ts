import { isFault } from "../engine/types.ts";
import type { SessionEvent } from "../state/telemetry/event.ts";
import { type Bucket, breakdownOf, byName, type Counted, mostFaultsFirst } from "./breakdown.ts";
import { type CallFacts, fateOf, kindsOf, type RecordedCall } from "./call.ts";
import { History } from "./changes.ts";
import { countEvent } from "./events.ts";
import { DAY, type Filters, type Names, passes } from "./filters.ts";
import { type Change, EVENT_COUNTS, REPORT_FORMAT, type Report, UNKNOWN, worstOf, zeros } from "./report.ts";

/** One model at one provider. */
interface Endpoint extends Counted {
  model: string;
  history: History;
}

/** Those that still hold come first, and then those that cost the most faults. */
function changesIn(endpoints: readonly Endpoint[]): Change[] {
  const tries = endpoints.reduce((sum, { history }) => sum + history.tries, 0);
  const excess = ({ before, after }: Change): number => after.faults - (after.calls * before.faults) / before.calls;
  return endpoints
    .flatMap(({ model, provider, history }) => history.changes(tries).map((change) => ({ model, provider, ...change })))
    .sort((a, b) => Number(a.lastDay !== null) - Number(b.lastDay !== null) || excess(b) - excess(a));
}

/** Counts calls one session at a time, and makes the report from the counts. */
export class Tally {
  /** By model, then by provider. */
  private readonly endpoints = new Map<string, Map<string, Endpoint>>();
  /** By facts, then by day. */
  private readonly buckets = new Map<CallFacts, Map<number, Bucket>>();
  private filteredOut = 0;

  constructor(private readonly filters: Filters) {}

  /** `calls` are in the order that they were made. Without `hasId` they may be of many sessions, and have no order. */
  addSession(calls: readonly RecordedCall[], hasId: boolean): void {
    const histories = new Set<History>();
    // By tool, the bucket of its last call, if that was a fault that the model had to correct itself.
    const uncorrected = new Map<string, Bucket | undefined>();
    for (const { facts, time } of calls) {
      // A correction counts even if the filters leave out the call that made it.
      const corrected = facts.status === "valid" && uncorrected.get(facts.tool);
      if (corrected && hasId) corrected.correctedNextTry++;
      const bucket = passes(this.filters, facts, time) ? this.bucketOf(facts, Math.floor(time / DAY)) : undefined;
      uncorrected.set(facts.tool, isFault(facts.status) && fateOf(facts) !== "saved" ? bucket : undefined);
      if (bucket) bucket.calls++;
      else this.filteredOut++;
      if (!bucket || facts.status === "unchecked") continue;
      const { history } = this.endpointOf(facts);
      history.add(bucket.day, kindsOf(facts));
      histories.add(history);
    }
    for (const history of histories) history.endSession(hasId);
  }

  addEvent(event: SessionEvent & Names, time: number): void {
    if (event.event !== "error" && passes(this.filters, event, time)) countEvent(this.endpointOf(event).events, event);
  }

  report({ skippedLines, repeatedLines = 0 }: { skippedLines: number; repeatedLines?: number }): Report {
    const endpoints = [...this.endpoints.values()].flatMap((providers) => [...providers.values()]);
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    const models = [...this.endpoints]
      .map(([name, providers]) => ({ name, ...breakdownOf([...providers.values()]) }))
      .sort((a, b) => mostFaultsFirst(a.total, b.total) || byName(a, b));
    return {
      version: REPORT_FORMAT,
      filters: Object.fromEntries(filters),
      filteredOut: this.filteredOut,
      skippedLines,
      repeatedLines,
      ...breakdownOf(endpoints),
      models,
      worstModel: worstOf(models, "faultRate")?.name ?? null,
      changes: changesIn(endpoints),
    };
  }

  private bucketOf(facts: CallFacts, day: number): Bucket {
    return this.buckets
      .getOrInsertComputed(facts, () => new Map())
      .getOrInsertComputed(day, () => {
        const bucket = { facts, day, calls: 0, correctedNextTry: 0 };
        this.endpointOf(facts).buckets.push(bucket);
        return bucket;
      });
  }

  private endpointOf(names: Names): Endpoint {
    const [model, provider] = [names.model ?? UNKNOWN, names.provider || UNKNOWN];
    const create = (): Endpoint => ({
      model,
      provider,
      buckets: [],
      events: zeros(EVENT_COUNTS),
      history: new History(),
    });
    return this.endpoints.getOrInsertComputed(model, () => new Map()).getOrInsertComputed(provider, create);
  }
}
