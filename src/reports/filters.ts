import { matchesTool } from "../state/config/profiles.ts";
import { hostOf } from "./call.ts";
import { type KnownNames, UNKNOWN } from "./report.ts";

export interface Filters {
  /** Milliseconds, included. */
  since?: number | undefined;
  /** Milliseconds, left out. */
  until?: number | undefined;
  model?: string | undefined;
  provider?: string | undefined;
  host?: string | undefined;
  tool?: string | undefined;
}

export const DAY = 86_400_000;
const UNITS: Readonly<Record<string, number>> = { m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY };
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?(Z|[+-]\d\d:\d\d)?$/;

/** The date of a day that is counted from 1970. */
export function dayName(day: number): string {
  return new Date(day * DAY).toISOString().split("T")[0] as string;
}

/** An age or an ISO time, in UTC unless it names a zone. A bare date takes in that whole day at either `edge`. */
export function parseTime(text: string, edge: "since" | "until"): number | undefined {
  const [, amount, unit] = /^(\d{1,6})([mhdw])$/.exec(text) ?? [];
  if (unit) return Date.now() - Number(amount) * (UNITS[unit] as number);
  const [, date = "", clock, zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const time = Date.parse(`${date}${clock ?? "T00:00"}${zone}`);
  // `Date.parse` takes February 30 for a day in March.
  if (!date || Number.isNaN(time) || dayName(Date.parse(date) / DAY) !== date) return undefined;
  return edge === "until" && !clock ? time + DAY : time;
}

/** What a call or event is filtered by. */
export interface Names {
  host: string;
  model: string | null;
  provider?: string | null | undefined;
  /** Absent for a stall, which no `--tool` keeps. */
  tool?: string;
}

export function namesIn(calls: readonly Names[]): KnownNames {
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return {
    models: sorted(calls.map(({ model }) => model ?? UNKNOWN)),
    providers: sorted(calls.map(({ provider }) => provider || UNKNOWN)),
  };
}

const holds = (name: string, text: string): boolean => name.toLowerCase().includes(text.toLowerCase());

export function passes({ since, until, model, provider, host, tool }: Filters, names: Names, time: number): boolean {
  return (
    (since === undefined || time >= since) &&
    (until === undefined || time < until) &&
    (host === undefined || hostOf(names.host) === host) &&
    (tool === undefined || (names.tool !== undefined && matchesTool(tool, names.tool))) &&
    (model === undefined || (names.model === null ? model === UNKNOWN : holds(names.model, model))) &&
    (provider === undefined || (names.provider ? holds(names.provider, provider) : provider === UNKNOWN))
  );
}
