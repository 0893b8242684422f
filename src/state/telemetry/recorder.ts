// Writes telemetry. A recorder collects one session's lines, and appends those of a batch at once to files that are
// rotated to stay within a fixed size.
import { closeSync, fstatSync, openSync, readSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type Call, isFault, type Outcome, safeRepairs } from "../../engine/types.ts";
import { inFolderOf, listFolder, PRIVATE_FILE, readState, removeOlderThan, writeAtomically } from "../../util/files.ts";
import { printable } from "../../util/terminal.ts";
import { dig, tryParse } from "../../util/values.ts";
import { statePath } from "../config/environment.ts";
import type { Settings } from "../config/settings.ts";
import type { FoundSchema } from "../schemas/lookup.ts";
import {
  type Action,
  createRecord,
  type EventRecord,
  privateToolName,
  type SessionEvent,
  type Stage,
  TELEMETRY_FORMAT,
  type TelemetryRecord,
} from "./record.ts";

export const MAX_FILE_BYTES = 16 * 2 ** 20;
export const MAX_SERIES_BYTES = 256 * 2 ** 20;

/** A set of files with its own size limit, so a large import never pushes out what the hooks recorded. */
export type Series = "calls" | "imported" | "events";

export function telemetryFiles(): string[] {
  return listFolder(statePath("telemetry"))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => statePath("telemetry", name));
}

/** Every rotation has a name of its own, so two hooks that rotate at once overwrite nothing. */
function rotate(series: Series): void {
  const prefix = statePath("telemetry", `${series}-`);
  renameSync(statePath("telemetry", `${series}.jsonl`), `${prefix}${Date.now()}-${process.pid}.jsonl`);
  let kept = MAX_FILE_BYTES;
  for (const [age, path] of telemetryFiles()
    .filter((file) => file.startsWith(prefix))
    .reverse()
    .entries()) {
    kept += statSync(path).size;
    if (age > 0 && kept > MAX_SERIES_BYTES) rmSync(path, { force: true });
  }
}

function endsInPartialLine(descriptor: number, size: number): boolean {
  const last = new Uint8Array(1);
  return size > 0 && readSync(descriptor, last, 0, 1, size - 1) === 1 && last[0] !== 10;
}

/** One write to a file opened for appending, so lines from parallel hooks never interleave. */
export function appendRecords(records: readonly (TelemetryRecord | EventRecord)[], series: Series = "calls"): void {
  const path = statePath("telemetry", `${series}.jsonl`);
  const descriptor = inFolderOf(path, () => openSync(path, "a+", PRIVATE_FILE));
  const lines = records.map((record) => `${JSON.stringify(record)}\n`).join("");
  let size: number;
  try {
    size = fstatSync(descriptor).size;
    writeFileSync(descriptor, endsInPartialLine(descriptor, size) ? `\n${lines}` : lines);
  } finally {
    closeSync(descriptor);
  }
  try {
    if (size + Buffer.byteLength(lines) >= MAX_FILE_BYTES) rotate(series);
  } catch {
    // Another hook has just rotated it.
  }
}

/** For hooks and plugins. A read-only or full disk, as in DSH's sandbox, loses the lines and nothing else. */
function tryToAppend(records: readonly (TelemetryRecord | EventRecord)[], series?: Series): void {
  try {
    appendRecords(records, series);
  } catch {}
}

/** With `keepArguments` on, the arguments of this many faulty calls are saved, so that `tool-repair log` can show them. */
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

export type WriteTelemetry = typeof tryToAppend;

/** The model that wrote a reply, and who served it. */
export interface ModelSource {
  model?: string | undefined;
  provider?: string | undefined;
}

/** A call, with what the engine found and the schema that it used. */
export interface CallReport extends ModelSource {
  call: Call;
  outcome: Outcome;
  found?: FoundSchema | undefined;
}

export class Recorder {
  /** They never hold an argument. */
  readonly debugLines: string[] = [];
  private readonly events: EventRecord[] = [];
  private readonly calls: TelemetryRecord[] = [];

  constructor(
    private readonly host: string,
    private readonly session: string | undefined,
    private readonly write: WriteTelemetry = tryToAppend,
  ) {}

  /** Returns the call's record, also when telemetry is off. `leak` marks a call that was sent as text. */
  addCall(
    { call, outcome, model, provider, found }: CallReport,
    { action, stage = "stream", leak }: { action: Action; stage?: Stage; leak?: true | undefined },
    settings: Settings,
  ): TelemetryRecord {
    const origin = { host: this.host, session: this.session, callId: call.id, model, provider };
    const record = createRecord({ ...origin, tool: call.tool, outcome, schema: found?.schema, action, stage, leak });
    const keeps = settings.keepArguments && settings.telemetry && isFault(outcome.status) && !call.lacks;
    const kept = { before: call.arguments, after: safeRepairs(outcome)?.arguments };
    return this.add(keeps ? keepArguments(record, kept) : record, settings);
  }

  add(record: TelemetryRecord, settings: Settings): TelemetryRecord {
    if (settings.telemetry) this.calls.push(record);
    return record;
  }

  addEvent(event: SessionEvent, { model, provider }: ModelSource, settings: Settings): void {
    if (!settings.telemetry) return;
    const { host, session = null } = this;
    const origin = { host, session, model: model ?? null, ...(provider && { provider }) };
    const named = "tool" in event ? { ...event, tool: privateToolName(event.tool) } : event;
    this.events.push({ v: TELEMETRY_FORMAT, time: new Date().toISOString(), ...origin, ...named });
  }

  /** Writes what has been collected. Returns the calls' records, whether or not the disk took them. */
  flush(): TelemetryRecord[] {
    if (this.events.length > 0) this.write(this.events.splice(0), "events");
    if (this.calls.length > 0) this.write(this.calls);
    return this.calls.splice(0);
  }

  debug({ call, outcome, found, model }: CallReport): void {
    const facts = {
      host: this.host,
      tool: privateToolName(call.tool),
      model,
      schema: found?.origin ?? "none",
      status: outcome.status,
      rules: [...new Set(outcome.repairs.map(({ rule }) => rule))],
      reason: outcome.reason,
    };
    this.debugLines.push(`tool-repair debug: ${printable(JSON.stringify(facts))}`);
  }
}
