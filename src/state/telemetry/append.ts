// Appends lines to the telemetry files, and rotates the files so that they stay within a fixed size.
import { closeSync, fstatSync, openSync, readSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { inFolderOf, listFolder, PRIVATE_FILE } from "../../util/files.ts";
import { statePath } from "../config/environment.ts";
import type { EventRecord, TelemetryRecord } from "./record.ts";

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
export function tryToAppend(records: readonly (TelemetryRecord | EventRecord)[], series?: Series): void {
  try {
    appendRecords(records, series);
  } catch {}
}
