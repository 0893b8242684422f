// Sums the counted calls by tool, rule, kind, host, provider, day and field.
import { isFault } from "../engine/types.ts";
import { type CallFacts, fateOf, kindsOf, NO_RULE } from "./call.ts";
import { DAY, dayOf } from "./filters.ts";
import {
  type Breakdown,
  COUNTS,
  type Counts,
  checkedCalls,
  EVENT_COUNTS,
  type EventCounts,
  type FieldRow,
  type Figures,
  type KindRow,
  type ProviderRow,
  type Row,
  zeros,
} from "./report.ts";

/** The calls of one day that have the same facts. */
export interface Bucket {
  facts: CallFacts;
  /** Days since 1970, in UTC. */
  day: number;
  calls: number;
  correctedNextTry: number;
}

/** What was counted for one model at one provider. */
export interface Counted {
  provider: string;
  buckets: Bucket[];
  events: EventCounts;
}

export const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
export const mostFaultsFirst = (a: Counts, b: Counts): number => b.faults - a.faults || b.calls - a.calls;

function figuresOf(buckets: readonly Bucket[]): Figures {
  const counts = zeros(COUNTS);
  for (const { facts, calls, correctedNextTry } of buckets) {
    const { status, action, leak } = facts;
    const fate = fateOf(facts);
    counts.calls += calls;
    counts.correctedNextTry += correctedNextTry;
    if (fate) counts.faults += calls;
    if (fate) counts[fate] += calls;
    if (leak) counts.leaks += calls;
    if (status === "repaired") counts.repairable += calls;
    if (status === "rejected") counts.refused += calls;
    if (status === "unchecked") counts.unchecked += calls;
    if (action === "rewritten" && status !== "rejected") counts.repairedInPlace += calls;
    if (action === "blocked") counts.blocked += calls;
    if (action === "host-refused") counts.hostRefused += calls;
  }
  const shareOf = (calls: number): number => (calls === 0 ? 0 : counts.faults / calls);
  return { ...counts, faultRate: shareOf(counts.calls), checkedFaultRate: shareOf(checkedCalls(counts)) };
}

/** A bucket may be in several groups, or in none. */
function groupsOf(buckets: readonly Bucket[], namesOf: (facts: CallFacts) => string[]): Map<string, Bucket[]> {
  const groups = new Map<string, Bucket[]>();
  for (const bucket of buckets)
    for (const name of new Set(namesOf(bucket.facts))) groups.getOrInsert(name, []).push(bucket);
  return groups;
}

function rowsOf(groups: Map<string, Bucket[]>): Row[] {
  return [...groups]
    .map(([name, buckets]) => ({ name, ...figuresOf(buckets) }))
    .sort((a, b) => mostFaultsFirst(a, b) || byName(a, b));
}

function dayRows(buckets: readonly Bucket[]): Row[] {
  return [...Map.groupBy(buckets, ({ day }) => day)]
    .sort(([a], [b]) => a - b)
    .map(([day, own]) => ({ name: dayOf(day * DAY), ...figuresOf(own) }));
}

function kindRows(buckets: readonly Bucket[]): KindRow[] {
  const groups = groupsOf(buckets, kindsOf);
  return rowsOf(groups).map((row) => ({
    ...row,
    faultsByDay: Object.fromEntries(dayRows(groups.get(row.name) ?? []).map(({ name, faults }) => [name, faults])),
  }));
}

/** The same field of every item of a list is one field. */
const withAnyIndex = (path: string): string => path.replace(/\/\d+(?=\/|$)/g, "/*");

function fieldRows(buckets: readonly Bucket[]): FieldRow[] {
  const groups = groupsOf(buckets, ({ status, tool, paths }) =>
    isFault(status) ? paths.map((path) => JSON.stringify([tool, withAnyIndex(path)])) : [],
  );
  return rowsOf(groups).map(({ name, faults }) => {
    const [tool, path] = JSON.parse(name) as [string, string];
    return { tool, path, faults };
  });
}

function eventsOf(counted: readonly Counted[]): EventCounts {
  const sum = zeros(EVENT_COUNTS);
  for (const { events } of counted) for (const name of EVENT_COUNTS) sum[name] += events[name];
  return sum;
}

function providerRow(name: string, counted: readonly Counted[]): ProviderRow {
  const buckets = counted.flatMap((each) => each.buckets);
  return { name, ...figuresOf(buckets), events: eventsOf(counted), kinds: kindRows(buckets), days: dayRows(buckets) };
}

export function breakdownOf(counted: readonly Counted[]): Breakdown {
  const buckets = counted.flatMap((each) => each.buckets);
  return {
    total: figuresOf(buckets),
    events: eventsOf(counted),
    tools: rowsOf(Map.groupBy(buckets, ({ facts }) => facts.tool)),
    rules: rowsOf(groupsOf(buckets, ({ status, rules }) => (status === "rejected" ? [...rules, NO_RULE] : rules))),
    kinds: kindRows(buckets),
    hosts: rowsOf(Map.groupBy(buckets, ({ facts }) => facts.host)),
    providers: [...Map.groupBy(counted, ({ provider }) => provider)]
      .map(([name, own]) => providerRow(name, own))
      .sort((a, b) => mostFaultsFirst(a, b) || byName(a, b)),
    days: dayRows(buckets),
    fields: fieldRows(buckets),
  };
}
