import type { FieldAliases } from "../engine/built-in.ts";

export const REPORT_FORMAT = 1;

export const TABLES = ["model", "tool", "field", "rule", "host", "day", "provider", "kind", "stall"] as const;
export const SCAN_TABLES = [...TABLES, "loop", "alias"] as const;
export type TableName = (typeof SCAN_TABLES)[number];

/** In place of a model or provider that was not recorded. */
export const UNKNOWN = "(unknown)";

export const COUNTS = [
  "calls",
  "faults",
  "repairable",
  "refused",
  "repairedInPlace",
  "blocked",
  "hostRefused",
  "correctedNextTry",
  "unchecked",
  "saved",
  "stopped",
  "letThrough",
  "leaks",
] as const;
export type Counts = Record<(typeof COUNTS)[number], number>;

export interface Figures extends Counts {
  /** Faults over calls, from 0 to 1. */
  faultRate: number;
  /** Faults over the calls that were checked. */
  checkedFaultRate: number;
}

export type Rate = "faultRate" | "checkedFaultRate";

/** None of these is a call, so none counts towards a fault rate. */
export const EVENT_COUNTS = [
  "stalls",
  "nudges",
  "callsAfterNudge",
  "loops",
  "extraRequests",
  "extraInputTokens",
  "extraOutputTokens",
] as const;
export type EventCounts = Record<(typeof EVENT_COUNTS)[number], number>;

export interface Row extends Figures {
  name: string;
}

/** A rule, or in brackets a kind of problem that no rule repairs. */
export interface KindRow extends Row {
  faultsByDay: Record<string, number>;
}

export interface ProviderRow extends Row, Pick<Breakdown, "events" | "kinds" | "days"> {}

export interface FieldRow {
  tool: string;
  /** A JSON Pointer. The empty one is the call as a whole, and `*` is any item. */
  path: string;
  faults: number;
}

export interface Breakdown {
  total: Figures;
  events: EventCounts;
  tools: Row[];
  rules: Row[];
  kinds: KindRow[];
  hosts: Row[];
  providers: ProviderRow[];
  days: Row[];
  fields: FieldRow[];
}

export interface ModelBreakdown extends Breakdown {
  name: string;
}

/** A rise in one kind of fault that chance does not explain. */
export interface Change {
  model: string;
  provider: string;
  kind: string;
  /** The first day at the higher rate, and the last, if the rate has changed again. */
  day: string;
  lastDay: string | null;
  /** Faults of this kind, among checked calls. */
  before: Pick<Counts, "faults" | "calls">;
  after: Pick<Counts, "faults" | "calls">;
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

export interface Report extends Breakdown {
  version: typeof REPORT_FORMAT;
  /** The filters in force, with times in ISO form. */
  filters: Record<string, string>;
  /** Calls that the filters left out. */
  filteredOut: number;
  skippedLines: number;
  /** Lines that the named files hold more than once. */
  repeatedLines: number;
  models: ModelBreakdown[];
  /** The name of the model with the highest fault rate, or `null` if none made a fault. */
  worstModel: string | null;
  changes: Change[];
  scan?: ScanFindings;
}

export const checkedCalls = ({ calls, unchecked }: Counts): number => calls - unchecked;

/** A rate of fewer checked calls says little. */
export const FEWEST_TO_RANK = 20;

export const isRanked = (counts: Counts): boolean => checkedCalls(counts) >= FEWEST_TO_RANK;

/** The highest rate first. Rows with too few checked calls to rank come last, the largest first. */
export function byRate(rate: Rate): (a: Figures, b: Figures) => number {
  return (a, b) => (isRanked(a) && isRanked(b) ? 0 : checkedCalls(b) - checkedCalls(a)) || b[rate] - a[rate];
}

/** A model with too few checked calls is chosen only if no other made a fault. */
export function worstOf(models: readonly ModelBreakdown[], rate: Rate): ModelBreakdown | undefined {
  const faulty = models.filter(({ total }) => total.faults > 0).sort((a, b) => b.total[rate] - a.total[rate]);
  return faulty.find(({ total }) => isRanked(total)) ?? faulty[0];
}

export function zeros<Name extends string>(names: readonly Name[]): Record<Name, number> {
  return Object.fromEntries(names.map((name) => [name, 0])) as Record<Name, number>;
}
