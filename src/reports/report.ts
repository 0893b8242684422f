import type { FieldAliases } from "../engine/built-in.ts";

export const REPORT_FORMAT = 1;

export const TABLES = ["model", "tool", "field", "rule", "host", "day"] as const;
export const SCAN_TABLES = [...TABLES, "loop", "alias"] as const;
export type TableName = (typeof SCAN_TABLES)[number];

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
}

export interface Row extends Figures {
  name: string;
}

export interface FieldRow {
  tool: string;
  /** A JSON Pointer. The empty one is the call as a whole, and `*` is any item. */
  path: string;
  faults: number;
}

export interface Breakdown {
  total: Figures;
  tools: Row[];
  rules: Row[];
  hosts: Row[];
  days: Row[];
  fields: FieldRow[];
}

export interface ModelBreakdown extends Breakdown {
  name: string;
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
  models: ModelBreakdown[];
  /** The name of the model with the highest fault rate, or `null` if none made a fault. */
  worstModel: string | null;
  scan?: ScanFindings;
}

export const checkedCalls = ({ calls, unchecked }: Counts): number => calls - unchecked;

/** The highest fault rate first, and last the models of which nothing is known. */
export function byFaultRate<T extends { total: Figures }>(models: readonly T[]): T[] {
  const rate = ({ total }: T): number => (checkedCalls(total) > 0 ? total.faultRate : -1);
  return models.toSorted((a, b) => rate(b) - rate(a));
}
