import type { SessionEvent } from "../telemetry/event.ts";
import { isCorrectedBy, kindsOf, type RecordedCall } from "./call.ts";
import { History } from "./changes.ts";
import { countCall, countCorrection, countEvent } from "./counts.ts";
import { DAY, type Filters, type Names, passes } from "./filters.ts";
import { byName, Group, worstFirst } from "./group.ts";
import { type Breakdown, type Change, REPORT_FORMAT, type Report, UNKNOWN, worstOf } from "./report.ts";

/** One model at one provider. */
interface Endpoint {
  model: string;
  provider: string;
  group: Group;
  history: History;
}

const sumOf = (endpoints: readonly Endpoint[]): Group => Group.sum(endpoints.map(({ group }) => group));

function breakdownOf(endpoints: readonly Endpoint[]): Breakdown {
  const providers = [...Map.groupBy(endpoints, ({ provider }) => provider)]
    .map(([name, own]) => sumOf(own).asProvider(name))
    .sort((a, b) => worstFirst(a, b) || byName(a, b));
  return sumOf(endpoints).breakdown(providers);
}

/** Those that still hold come first, and then those that cost the most faults. */
function changesIn(endpoints: readonly Endpoint[]): Change[] {
  const tries = endpoints.reduce((sum, { history }) => sum + history.tries, 0);
  const excess = ({ before, after }: Change): number => after.faults - (after.calls * before.faults) / before.calls;
  return endpoints
    .flatMap(({ model, provider, history }) => history.changes(tries).map((change) => ({ model, provider, ...change })))
    .sort((a, b) => Number(a.lastDay !== null) - Number(b.lastDay !== null) || excess(b) - excess(a));
}

/** Counts calls as they come, session by session, in memory that grows only with the number of distinct names and days. */
export class Tally {
  private readonly endpoints = new Map<string, Map<string, Endpoint>>();
  private readonly inSession = new Set<History>();
  private filteredOut = 0;

  constructor(private readonly filters: Filters) {}

  /** `previous` is the session's last call of the same tool. A retry counts for it even if the filters leave the retry out. */
  add(call: RecordedCall, previous: RecordedCall | undefined): void {
    if (passes(this.filters, call.traits, call.time)) this.count(call);
    else this.filteredOut++;
    if (previous && isCorrectedBy(previous, call) && passes(this.filters, previous.traits, previous.time))
      this.endpointOf(previous.traits).group.update(previous, countCorrection);
  }

  addEvent(event: SessionEvent & Names, time: number): void {
    if (event.event !== "error" && passes(this.filters, event, time))
      countEvent(this.endpointOf(event).group.events, event);
  }

  /** `isNamed` is false for calls that had no session, and may be of many. */
  endSession(isNamed: boolean): void {
    for (const history of this.inSession) history.endSession(isNamed);
    this.inSession.clear();
  }

  report({ skippedLines, repeatedLines = 0 }: { skippedLines: number; repeatedLines?: number }): Report {
    const endpoints = [...this.endpoints.values()].flatMap((providers) => [...providers.values()]);
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    const models = [...this.endpoints]
      .map(([name, providers]) => ({ name, ...breakdownOf([...providers.values()]) }))
      .sort((a, b) => worstFirst(a.total, b.total) || byName(a, b));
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

  private count(call: RecordedCall): void {
    const { group, history } = this.endpointOf(call.traits);
    const [day, kinds] = [Math.floor(call.time / DAY), kindsOf(call.traits)];
    group.update(call, countCall);
    for (const kind of kinds) group.addKind(kind, day, 1);
    if (call.traits.status === "unchecked") return;
    history.add(day, kinds);
    this.inSession.add(history);
  }

  private endpointOf(names: Names): Endpoint {
    const [model, provider] = [names.model ?? UNKNOWN, names.provider || UNKNOWN];
    return this.endpoints
      .getOrInsertComputed(model, () => new Map())
      .getOrInsertComputed(provider, () => ({ model, provider, group: new Group(), history: new History() }));
  }
}
