import { linesWith } from "../../util/log-chunks.ts";
import { isRecord, own, tryParse } from "../../util/values.ts";
import type { EventRecord } from "./event.ts";
import { ACTIONS, TELEMETRY_FORMAT, type TelemetryRecord } from "./record.ts";

type Fields = Record<string, unknown>;

const STATUSES: readonly unknown[] = ["valid", "repaired", "rejected", "unchecked"];

const isText = (value: unknown): boolean => typeof value === "string";
const isTextOrNull = (value: unknown): boolean => value === null || isText(value);
const isTextList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

const isCall = (line: Fields): boolean =>
  isText(line.tool) &&
  isTextOrNull(line.callId) &&
  STATUSES.includes(line.status) &&
  (ACTIONS as readonly unknown[]).includes(line.action) &&
  isTextList(line.rules) &&
  isTextList(line.paths) &&
  isTextList(line.problems ?? []) &&
  isText(line.sentAs ?? "");

const EVENTS: Readonly<Record<EventRecord["event"], (line: Fields) => boolean>> = {
  stall: ({ kind, action }) => isText(kind) && isText(action),
  "after-nudge": ({ hadCall }) => typeof hadCall === "boolean",
  loop: ({ tool, length, repeats, action }) => isText(tool) && isCount(length) && isCount(repeats) && isText(action),
  retry: ({ inputTokens, outputTokens }) => isCount(inputTokens ?? 0) && isCount(outputTokens ?? 0),
  error: ({ step, name }) => isText(step) && isText(name),
};

export interface ParsedLine {
  record: TelemetryRecord | EventRecord;
  /** In milliseconds. */
  time: number;
}

/**
 * Tells a call from an event by the line itself, since users join and rename the files. Gives `undefined` for a line that
 * is half written, or is no telemetry.
 */
function recognise(line: unknown): ParsedLine | undefined {
  const isOurs =
    isRecord(line) &&
    line.v === TELEMETRY_FORMAT &&
    isText(line.time) &&
    isText(line.host) &&
    isTextOrNull(line.session) &&
    isTextOrNull(line.model) &&
    isText(line.provider ?? "") &&
    ("event" in line ? isText(line.event) && own(EVENTS, line.event as string)?.(line) : isCall(line));
  const time = isOurs ? Date.parse(line.time as string) : Number.NaN;
  return Number.isNaN(time) ? undefined : { record: line as TelemetryRecord | EventRecord, time };
}

export const parseLine = (text: string): ParsedLine | undefined => recognise(tryParse(text));

/** Only an overlong line makes a larger chunk, and `tryParse` has to limit what that may cost. */
const MAX_BULK_BYTES = 2 ** 20;

/** Parses whole lines in bulk, which is twice as fast. A chunk with a broken line is parsed line by line. */
export function parseLines(lines: Buffer): (ParsedLine | undefined)[] {
  const bulk = lines.length <= MAX_BULK_BYTES ? Bun.JSONL.parseChunk(lines) : undefined;
  return bulk?.done ? bulk.values.map(recognise) : Array.from(linesWith(lines), parseLine);
}
