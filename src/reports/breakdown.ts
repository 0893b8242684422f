// Sums the counted calls by tool, rule, kind, host, provider, day and field.
import { type CallFacts, dayName, NO_RULE } from "./call.ts";
import type { History } from "./changes.ts";
import type {
  Breakdown,
  Counts,
  EventCounts,
  EventFigures,
  FieldRow,
  Figures,
  KindRow,
  Ranked,
  Row,
} from "./report.ts";
import { COUNTS, checkedShare, EVENT_COUNTS, zeros } from "./report.ts";

/** The calls of one day that have the same facts. */
export interface Bucket {
  endpoint: Endpoint;
  facts: CallFacts;
  /** Days since 1970, in UTC. */
  day: number;
  calls: number;
  correctedNextTry: number;
  faultsWithoutSchema: number;
}

/** What was counted for one model at one provider. */
export interface Endpoint extends History {
  buckets: Bucket[];
  events: EventCounts;
}

export const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
export const mostFaultsFirst = (a: Counts, b: Counts): number => b.faults - a.faults || b.calls - a.calls;

function figuresOf(buckets: readonly Bucket[]): Figures {
  const counts = zeros(COUNTS);
  for (const { facts, calls, correctedNextTry, faultsWithoutSchema } of buckets) {
    const { status, action, leak, fate } = facts;
    counts.calls += calls;
    counts.correctedNextTry += correctedNextTry;
    counts.faultsWithoutSchema += faultsWithoutSchema;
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
  const checked = checkedShare(counts);
  return {
    ...counts,
    faultRate: counts.faults / (counts.calls || 1),
    checkedFaultRate: checked.faults / (checked.calls || 1),
  };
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
    .map(([day, own]) => ({ name: dayName(day), ...figuresOf(own) }));
}

function kindRows(buckets: readonly Bucket[]): KindRow[] {
  const groups = groupsOf(buckets, ({ kinds }) => kinds);
  return rowsOf(groups).map((row) => {
    const days = dayRows(groups.get(row.name) ?? []);
    const faultsByDay = Object.fromEntries(days.map((day) => [day.name, day.faults]));
    const checkedFaultsByDay = Object.fromEntries(days.map((day) => [day.name, checkedShare(day).faults]));
    return { ...row, faultsByDay, checkedFaultsByDay };
  });
}

/** The same field of every item of a list is one field. */
const withAnyIndex = (path: string): string => path.replace(/\/\d+(?=\/|$)/g, "/*");

function fieldRows(buckets: readonly Bucket[]): FieldRow[] {
  const groups = groupsOf(buckets, ({ fate, tool, paths }) =>
    fate ? paths.map((path) => JSON.stringify([tool, withAnyIndex(path)])) : [],
  );
  return rowsOf(groups).map(({ name, faults }) => {
    const [tool, path] = JSON.parse(name) as [string, string];
    return { tool, path, faults };
  });
}

const bucketsOf = (endpoints: readonly Endpoint[]): Bucket[] => endpoints.flatMap(({ buckets }) => buckets);

/** Replies are not recorded, so the stall rate is the share of stalls among stalls and `calls`, if those are known. */
export function withRates(counts: EventCounts, calls: number | undefined): EventFigures {
  const { stalls, nudges, callsAfterNudge } = counts;
  return {
    ...counts,
    stallRate: calls === undefined ? null : stalls / (calls + stalls || 1),
    // A filter by time may keep the reply to a nudge, and leave out the nudge.
    nudgeSuccessRate: nudges === 0 ? null : Math.min(1, callsAfterNudge / nudges),
  };
}

function eventsOf(endpoints: readonly Endpoint[]): EventFigures {
  const sum = zeros(EVENT_COUNTS);
  for (const { events } of endpoints) for (const name of EVENT_COUNTS) sum[name] += events[name];
  // An import adds calls but no events, so its calls are left out: they would make stalls look rarer.
  return withRates(sum, figuresOf(bucketsOf(endpoints).filter(({ facts }) => !facts.isImported)).calls);
}

/** `since` is the first of the recent days, unless all days are recent. */
export function breakdownOf(endpoints: readonly Endpoint[], since = Number.NEGATIVE_INFINITY): Breakdown {
  const recent = (all: Bucket[]): Bucket[] => all.filter(({ day }) => day >= since);
  const withRecent = (all: Bucket[]): Ranked => ({ ...figuresOf(all), recent: figuresOf(recent(all)) });
  const providers = [...Map.groupBy(endpoints, ({ provider }) => provider)].map(([name, own]) => {
    const all = bucketsOf(own);
    return { name, ...withRecent(all), events: eventsOf(own), kinds: kindRows(all), days: dayRows(all) };
  });
  const buckets = bucketsOf(endpoints);
  return {
    total: withRecent(buckets),
    events: eventsOf(endpoints),
    tools: rowsOf(Map.groupBy(buckets, ({ facts }) => facts.tool)),
    rules: rowsOf(groupsOf(buckets, ({ status, rules }) => (status === "rejected" ? [...rules, NO_RULE] : rules))),
    kinds: kindRows(buckets),
    hosts: rowsOf(Map.groupBy(buckets, ({ facts }) => facts.host)),
    providers: providers.sort((a, b) => mostFaultsFirst(a, b) || byName(a, b)),
    days: dayRows(buckets),
    fields: fieldRows(buckets),
    worstField: fieldRows(recent(buckets))[0] ?? null,
  };
}
