// With `keepArguments` on, the arguments of faulty calls are saved for a while, so that `tool-repair log` can show them.
import { rmSync } from "node:fs";
import { listFolder, readState, removeOlderThan, writeAtomically } from "../../util/files.ts";
import { dig, tryParse } from "../../util/values.ts";
import { statePath } from "../config/environment.ts";
import type { TelemetryRecord } from "./record.ts";

export const KEPT_CALLS = 200;
export const KEPT_DAYS = 7;
export const KEPT_CHARACTERS = 16_384;

export interface KeptArguments {
  /** What the model sent: the arguments, or the reply that held a call as text. */
  before: string;
  /** The repaired arguments, if there was a repair. */
  after?: string | undefined;
}

const keptPath = (...name: string[]): string => statePath("arguments", ...name);

/** Keeps both ends, since a fault is often in how the text stops. */
function abridge(text: string): string {
  const half = KEPT_CHARACTERS / 2;
  const leftOut = text.length - KEPT_CHARACTERS;
  return leftOut > 0 ? `${text.slice(0, half)}[… ${leftOut} characters left out …]${text.slice(-half)}` : text;
}

/** Removes the files that are too old, and the oldest if there are too many. It never throws. */
export function expireKeptArguments(): void {
  removeOlderThan(keptPath(), KEPT_DAYS);
  try {
    for (const name of listFolder(keptPath()).slice(0, -KEPT_CALLS)) rmSync(keptPath(name), { force: true });
  } catch {
    // The disk is read-only.
  }
}

/** Saves the arguments, and returns the record with their file's name. If they cannot be saved, it is unchanged. */
export function keepArguments(record: TelemetryRecord, { before, after }: KeptArguments): TelemetryRecord {
  // The names sort by age.
  const kept = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  try {
    writeAtomically(
      keptPath(`${kept}.json`),
      JSON.stringify({ before: abridge(before), after: after && abridge(after) }),
    );
  } catch {
    return record;
  }
  expireKeptArguments();
  return { ...record, kept };
}

export function readKeptArguments(kept: string | undefined): KeptArguments | undefined {
  if (kept === undefined || !/^[\w-]+$/.test(kept)) return undefined;
  const stored = tryParse(readState(keptPath(`${kept}.json`)) ?? "");
  const [before, after] = [dig(stored, "before"), dig(stored, "after")];
  return typeof before === "string" ? { before, after: typeof after === "string" ? after : undefined } : undefined;
}
