// Sums the counted calls by tool, rule, kind, host, provider, day and field, and ranks the models.
import { type CallFacts, dayName, NO_RULE } from "./call.ts";
import { differClearly, findChanges, type History, type SessionDay } from "./changes.ts";
import type {
  Breakdown,
  EventCounts,
  EventFigures,
  FieldRow,
  Figures,
  KindRow,
  Ranked,
  Row,
  Summary,
} from "./report.ts";
import { byRate, COUNTS, checkedShare, EVENT_COUNTS, isRanked, zeros } from "./report.ts";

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

/** Rankings and advice rest on the report's last days: this many, or more if they hold too few calls. */
const RECENT_DAYS = 7;
const MIN_RECENT_CALLS = 50;

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
const mostFaultsFirst = (a: Figures, b: Figures): number => b.faults - a.faults || b.calls - a.calls;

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
function breakdownOf(endpoints: readonly Endpoint[], since = Number.NEGATIVE_INFINITY): Breakdown {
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

export function summarize(endpoints: readonly Endpoint[]): Summary {
  const since = firstRecentDay(bucketsOf(endpoints));
  const models = [...Map.groupBy(endpoints, ({ model }) => model)]
    .map(([name, own]) => ({ name, ...breakdownOf(own, since) }))
    .sort((a, b) => mostFaultsFirst(a.total, b.total) || byName(a, b));
  const [worst, next] = models.filter(({ total }) => isRanked(total.recent)).sort((a, b) => byRate(a.total, b.total));
  const recentDays = ({ name }: { name: string }): SessionDay[] =>
    endpoints.flatMap(({ model, sessionDays }) =>
      sessionDays.filter(({ day }) => model === name && day >= (since ?? day)),
    );
  const hasWorst = worst !== undefined && worst.total.recent.checkedFaultRate > 0;
  return {
    ...breakdownOf(endpoints, since),
    models,
    recentSince: since === undefined ? null : dayName(since),
    worstModel: hasWorst ? worst.name : null,
    closeToWorst: hasWorst && next && !differClearly(recentDays(worst), recentDays(next)) ? next.name : null,
    ...findChanges(endpoints),
  };
}
