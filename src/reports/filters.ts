import { matchesTool } from "../config/profiles.ts";
import type { Call } from "./call.ts";

export interface Filters {
  /** Milliseconds, included. */
  since?: number | undefined;
  /** Milliseconds, left out. */
  until?: number | undefined;
  model?: string | undefined;
  host?: string | undefined;
  tool?: string | undefined;
}

export const DAY = 86_400_000;
const UNITS: Readonly<Record<string, number>> = { m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY };
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?(Z|[+-]\d\d:\d\d)?$/;

export function dayOf(time: number): string {
  return new Date(time).toISOString().split("T")[0] as string;
}

/** An age or an ISO time, in UTC unless it names a zone. A bare date takes in that whole day at either `edge`. */
export function parseTime(text: string, edge: "since" | "until"): number | undefined {
  const [, amount, unit] = /^(\d{1,6})([mhdw])$/.exec(text) ?? [];
  if (unit) return Date.now() - Number(amount) * (UNITS[unit] as number);
  const [, date = "", clock, zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const time = Date.parse(`${date}${clock ?? "T00:00"}${zone}`);
  // `Date.parse` takes February 30 for a day in March.
  if (!date || Number.isNaN(time) || dayOf(Date.parse(date)) !== date) return undefined;
  return edge === "until" && !clock ? time + DAY : time;
}

export function passes({ since, until, model, host, tool }: Filters, { kind, time }: Call): boolean {
  return (
    (since === undefined || time >= since) &&
    (until === undefined || time < until) &&
    (host === undefined || kind.host === host) &&
    (tool === undefined || matchesTool(tool, kind.tool)) &&
    (model === undefined || (kind.model?.toLowerCase().includes(model.toLowerCase()) ?? false))
  );
}
