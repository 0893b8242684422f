import type { FieldAliases } from "../engine/types.ts";

export const REPORT_FORMAT = 1;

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
  /** A JSON Pointer. The empty one is the call as a whole. */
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
  scan?: ScanFindings;
}

export function modelRows({ models }: Report): Row[] {
  return models.map(({ name, total }) => ({ name, ...total }));
}
