// The report of `stats` and `scan`, exactly as `--json` prints it, and the rules for comparing its figures.
import type { FieldAliases } from "../engine/tools.ts";

/** Each counts calls as the model sent them. */
export const COUNTS = [
  "calls", // all that were seen, but for `ignoreTools`
  "faults", // `repairable` and `refused` together
  "repairable", // had one safe repair, applied or not
  "refused", // had no safe repair
  "repairedInPlace", // like `saved`, and also where no line recorded the fault
  "blocked", // like `stopped`, and also where no line recorded the fault
  "hostRefused", // the host turned them down, which only hooks and `scan` can see
  "correctedNextTry", // not saved, but the session's next call of that tool was valid
  "unchecked", // had no usable schema, or arguments that could not be seen
  "saved", // faults that went on wholly repaired
  "stopped", // faults that were blocked
  "letThrough", // faults that were left to the host or tool, as sent or partly repaired
  "leaks", // came as text, whether or not they were recovered
  "faultsWithoutSchema", // faults of a tool that had no schema, such as a cut-off call
] as const;
export type Counts = Record<(typeof COUNTS)[number], number>;

export interface Figures extends Counts {
  /** Faults over all calls, from 0 to 1. Unchecked calls dilute it, so only JSON and CSV have it. */
  faultRate: number;
  /** Faults over checked calls. This is the fault rate that people are shown. */
  checkedFaultRate: number;
}

/** Models and providers are ranked by their recent figures. */
export type Ranked = Figures & { recent: Figures };

export type Share = Pick<Counts, "faults" | "calls">;

/** None of these is a call, so none counts towards a fault rate. */
export const EVENT_COUNTS = [
  "stalls",
  "nudges",
  "callsAfterNudge",
  "loops", // each counts once, however long it is
  "extraRequests", // replies that the proxy asked for again
  "extraInputTokens",
  "extraOutputTokens",
  "copiedCalls", // each counts once, however many copies came
] as const;
export type EventCounts = Record<(typeof EVENT_COUNTS)[number], number>;

export type EventFigures = EventCounts & Record<"stallRate" | "nudgeSuccessRate", number | null>;

export type Row = Figures & { name: string };

/** A rule, or in brackets a kind of problem that no rule repairs. */
export interface KindRow extends Row {
  faultsByDay: Record<string, number>;
  /** The same, without the faults that are in no rate. */
  checkedFaultsByDay: Record<string, number>;
}

export interface ProviderRow extends Row, Ranked, Pick<Breakdown, "events" | "kinds" | "days"> {}

export interface FieldRow {
  tool: string;
  /** A JSON Pointer. The empty one is the call as a whole, and `*` is any item. */
  path: string;
  faults: number;
}

export interface Breakdown {
  total: Ranked;
  events: EventFigures;
  tools: Row[];
  rules: Row[];
  kinds: KindRow[];
  hosts: Row[];
  providers: ProviderRow[];
  days: Row[];
  fields: FieldRow[];
  /** The field with the most faults in the recent days. */
  worstField: FieldRow | null;
}

export type ModelBreakdown = Breakdown & { name: string };

/** In place of a change's kind, where the whole fault rate changed and no single kind explains it. */
export const ALL_KINDS = "(all kinds)";

/** The faults among checked calls, before a change and after it. */
export type Sides = Record<"before" | "after", Share>;

/** A rise or fall of one kind of fault that chance does not explain. */
export interface Change extends Sides {
  model: string;
  provider: string;
  kind: string;
  /** The kinds that it consists of, the largest first. */
  kinds: string[];
  /** The first day at the new rate, and the last, if the rate has changed again. */
  day: string;
  lastDay: string | null;
  /** Faults of any kind in the same two periods. */
  allFaults: Sides;
  /** A change of `ALL_KINDS` includes this one. */
  isPartOfWhole: boolean;
}

export interface RetryLoop {
  /** How many calls in a row failed. */
  length: number;
  tool: string;
  model: string | null;
  host: string;
  session: string | null;
  start: string;
  endedValid: boolean;
  file: string;
}

export interface RecurringName {
  tool: string;
  field: string;
  sentAs: string;
  calls: number;
}

export interface ScanFindings {
  files: number;
  /** Files that are no host's log. */
  otherFiles: number;
  /** One message for each file or folder that could not be read. */
  unreadable: string[];
  /** Hosts whose history was found, in a form that cannot be read. */
  unreadHosts: { host: string; folder: string }[];
  /** Faults found with a cached or bundled schema, because the log had none. */
  unconfirmedFaults: number;
  /** The sessions in which the model replied, and those whose last reply was a stall, or a call that stayed text. */
  sessions: number;
  endedOnStall: number;
  endedOnLeak: number;
  retryLoops: RetryLoop[];
  recurringNames: RecurringName[];
  suggestedConfig: { aliases: Record<string, FieldAliases> } | null;
  /** With `--import`, how many calls were added. */
  imported: number | null;
}

export interface Summary extends Breakdown {
  models: ModelBreakdown[];
  /** The first of the recent days, or `null` if all days are recent. */
  recentSince: string | null;
  /** The ranked model with the highest recent fault rate, and the next, if chance could explain the gap between them. */
  worstModel: string | null;
  closeToWorst: string | null;
  /** Rises. */
  changes: Change[];
  falls: Change[];
}

export interface Report extends Summary {
  version: 1;
  /** The filters in force, with times in ISO form. */
  filters: Record<string, string>;
  /** Calls that the filters left out. */
  filteredOut: number;
  filteredOutNames: { models: string[]; providers: string[] };
  skippedLines: number;
  /** Lines that the named files hold more than once. */
  repeatedLines: number;
  scan?: ScanFindings;
}

/**
 * The checked calls, and the faults among them. Faults that show even without a schema are left out for a tool that has
 * none: its good calls are unchecked, so those faults alone would make a rate of 100%.
 */
export function checkedShare({ calls, faults, unchecked, faultsWithoutSchema }: Counts): Share {
  return { faults: faults - faultsWithoutSchema, calls: calls - unchecked - faultsWithoutSchema };
}

export const rateOf = ({ faults, calls }: Share): number => faults / calls;
export const checkedCalls = (counts: Counts): number => checkedShare(counts).calls;

/** A rate of fewer checked calls says little. */
export const MIN_CALLS_TO_RANK = 20;

export const isRanked = (counts: Counts): boolean => checkedCalls(counts) >= MIN_CALLS_TO_RANK;

/** The highest recent rate first. Rows with too few recent calls follow by their whole rate, and the smallest come last. */
export function byRate(a: Ranked, b: Ranked): number {
  const rate = (figures: Figures): number => (isRanked(figures) ? figures.checkedFaultRate : -1);
  return rate(b.recent) - rate(a.recent) || rate(b) - rate(a) || checkedCalls(b) - checkedCalls(a);
}

export function zeros<Name extends string>(names: readonly Name[]): Record<Name, number> {
  return Object.fromEntries(names.map((name) => [name, 0])) as Record<Name, number>;
}
