import { sizeOf } from "../util/log-chunks.ts";
import { readShortLines } from "../util/short-lines.ts";
import { tryParse } from "../util/values.ts";
import { ACTIONS, TELEMETRY_FORMAT, type TelemetryRecord } from "./record.ts";

const STATUSES: readonly unknown[] = ["valid", "repaired", "rejected", "unchecked"];

const isText = (value: unknown): boolean => typeof value === "string";
const isTextOrNull = (value: unknown): boolean => value === null || isText(value);
const isTextList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);

function isRecordOfThisFormat(value: unknown): value is TelemetryRecord {
  const record = value as TelemetryRecord | null | undefined;
  return (
    record?.v === TELEMETRY_FORMAT &&
    isText(record.time) &&
    isText(record.host) &&
    isText(record.tool) &&
    isTextOrNull(record.session) &&
    isTextOrNull(record.callId) &&
    isTextOrNull(record.model) &&
    STATUSES.includes(record.status) &&
    ACTIONS.includes(record.action) &&
    isTextList(record.rules) &&
    isTextList(record.paths)
  );
}

/** Hands over every record with its time in milliseconds, and gives the number of torn or foreign lines. */
export async function readTelemetry(
  paths: readonly string[],
  take: (record: TelemetryRecord, time: number) => void,
): Promise<number> {
  let skipped = 0;
  for (const path of paths) {
    if (!(await sizeOf(path))) continue;
    // The last file left only short-lived garbage, which the collector would let grow with the table.
    Bun.gc(false);
    try {
      for (const lines of readShortLines(path)) {
        for (const line of lines) {
          if (line === "") continue;
          const record = tryParse(line);
          const time = isRecordOfThisFormat(record) ? Date.parse(record.time) : Number.NaN;
          if (Number.isNaN(time)) skipped++;
          else take(record as TelemetryRecord, time);
        }
      }
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const cause = code === "ENOENT" ? "a hook has just rotated it; try again" : (code ?? message);
      throw new Error(`cannot read ${path}: ${cause}`);
    }
  }
  return skipped;
}
