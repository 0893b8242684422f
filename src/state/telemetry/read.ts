// Parses telemetry lines, and reads this machine's files.

import { statSync } from "node:fs";
import { basename } from "node:path";
import { bytesIn, causeOf } from "../../util/files.ts";
import { NEWLINE } from "../../util/lines.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { isRecord, own, tryParse } from "../../util/values.ts";
import { telemetryFiles } from "./append.ts";
import { ACTIONS, type EventRecord, TELEMETRY_FORMAT, type TelemetryRecord } from "./record.ts";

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
  copies: ({ tool, count, action }) => isText(tool) && isCount(count) && isText(action),
  retry: ({ inputTokens, outputTokens }) => isCount(inputTokens ?? 0) && isCount(outputTokens ?? 0),
  error: ({ step, name }) => isText(step) && isText(name),
};

export interface ParsedLine {
  record: TelemetryRecord | EventRecord;
  /** In milliseconds. */
  time: number;
}

/**
 * Tells a call from an event by the line itself, since users join and rename the files. Returns `undefined` for a line
 * that is half written, or is not telemetry.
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
function parseLines(lines: Buffer): (ParsedLine | undefined)[] {
  const bulk = lines.length <= MAX_BULK_BYTES ? Bun.JSONL.parseChunk(lines) : undefined;
  return bulk?.done ? bulk.values.map(recognise) : Array.from(linesWith(lines), parseLine);
}

/** `isImported` says that the line was added by `scan --import`. */
export type Listener = (line: ParsedLine, isImported: boolean) => void;

export interface TelemetrySource {
  /** Lines that are half written, or are not telemetry. */
  skippedLines: number;
  /** Lines that were left out because they are copies of other lines. */
  repeatedLines?: number;
  /** Files that were skipped because they hold no telemetry. */
  otherFiles?: readonly string[];
  read(listener: Listener): Promise<void>;
}

export const isImportedFile = (path: string): boolean => basename(path).startsWith("imported");

/** Reads this machine's telemetry: the hooks' lines in the order that they were written, and then the imported ones. */
export class TelemetryReader implements TelemetrySource {
  skippedLines = 0;
  /** How far each file has been read, by its inode, which a file keeps when it is rotated. */
  private positions = new Map<bigint, number>();

  /** With `follows`, a last line that has no end is left for the next read, since it may be still being written. */
  constructor(private readonly follows = false) {}

  /** Calls the listener for each line that is new since the last read. */
  async read(listener: Listener): Promise<void> {
    const positions = new Map<bigint, number>();
    for (const path of telemetryFiles()) {
      try {
        const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
        if (!stats?.isFile()) continue;
        const [from, size] = [this.positions.get(stats.ino) ?? 0, Number(stats.size)];
        positions.set(stats.ino, await this.readFile(path, from <= size ? from : 0, size, listener));
      } catch (error) {
        throw new Error(`cannot read ${path}: ${causeOf(error)}`);
      }
    }
    this.positions = positions;
  }

  /** Returns the position at which the next read starts. */
  private async readFile(path: string, from: number, size: number, listener: Listener): Promise<number> {
    const isImported = isImportedFile(path);
    let position = from;
    for await (const { lines, resumeAt } of readLogChunks(path, from, size)) {
      position = resumeAt;
      if (this.follows && lines.at(-1) !== NEWLINE) break;
      for (const parsed of parseLines(lines)) {
        if (parsed) listener(parsed, isImported);
        else this.skippedLines++;
      }
    }
    return position;
  }
}

export type ErrorRecord = Extract<EventRecord, { event: "error" }>;

/** The failures of our own steps from the time `since` on, in milliseconds, the oldest first. */
export async function recentErrors(since: number): Promise<ErrorRecord[]> {
  const errors: ErrorRecord[] = [];
  // The file that is being written, and the last one that was rotated.
  const paths = telemetryFiles().filter((path) => basename(path).startsWith("events"));
  for (const path of paths.slice(-2))
    for await (const { lines } of readLogChunks(path, 0, bytesIn(path)))
      for (const line of linesWith(lines, '"error"')) {
        const { record, time = 0 } = parseLine(line) ?? {};
        if (record && "event" in record && record.event === "error" && time >= since) errors.push(record);
      }
  return errors;
}
