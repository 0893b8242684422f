// Reads telemetry: this machine's own files, or files that users have collected from several machines.
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { bytesIn, causeOf } from "../../util/files.ts";
import { lineBatches, linesWith, NEWLINE, readLogChunks } from "../../util/lines.ts";
import { isRecord, own, tryParse } from "../../util/values.ts";
import { ACTIONS, type EventRecord, TELEMETRY_FORMAT, type TelemetryRecord } from "./record.ts";
import { telemetryFiles } from "./recorder.ts";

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

interface ParsedLine {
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
type Listener = (line: ParsedLine, isImported: boolean) => void;

export interface TelemetrySource {
  /** Lines that are half written, or are not telemetry. */
  skippedLines: number;
  /** Lines that were left out because they are copies of other lines. */
  repeatedLines?: number;
  /** Files that were skipped because they hold no telemetry. */
  otherFiles?: readonly string[];
  read(listener: Listener): Promise<void>;
}

const isImportedFile = (path: string): boolean => basename(path).startsWith("imported");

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
      await withPathInError(path, async () => {
        const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
        if (!stats?.isFile()) return;
        const [from, size] = [this.positions.get(stats.ino) ?? 0, Number(stats.size)];
        positions.set(stats.ino, await this.readFile(path, from <= size ? from : 0, size, listener));
      });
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

/**
 * Recognises lines that were already read, from this file or another. Equal lines that follow each other with the same
 * time are not copies, but parallel calls from a provider that reuses its ids. So such lines are numbered before hashing.
 */
class CopyFinder {
  private readonly hashes = new Set<number>();
  private readonly countsAtThisTime = new Map<string, number>();
  private time: number | undefined;

  startFile(): void {
    this.time = undefined;
  }

  isCopy({ record, time }: ParsedLine): boolean {
    if (time !== this.time) this.countsAtThisTime.clear();
    this.time = time;
    // A program such as `jq` may have sorted the keys of one copy.
    const text = JSON.stringify(record, Object.keys(record).sort());
    const count = (this.countsAtThisTime.get(text) ?? 0) + 1;
    this.countsAtThisTime.set(text, count);
    const known = this.hashes.size;
    return this.hashes.add(Number(Bun.hash(text, count))).size === known;
  }
}

function filesIn(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.name.endsWith(".jsonl") && !entry.isDirectory());
  return files.map(({ parentPath, name }) => join(parentPath, name)).sort();
}

/** Reads a file or a pipe. A stream would read ahead, and so take more memory. */
async function* piecesOf(path: string): AsyncGenerator<Uint8Array> {
  const descriptor = openSync(path, "r");
  try {
    for (;;) {
      const piece = Buffer.allocUnsafe(2 ** 16);
      const length = readSync(descriptor, piece);
      if (length === 0) return;
      yield piece.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

async function withPathInError<T>(path: string, step: () => T | Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** Telemetry files that the user names, or folders of them, which may overlap. */
export class PooledTelemetry implements TelemetrySource {
  skippedLines = 0;
  repeatedLines = 0;
  /** Files in the folders that hold no telemetry. */
  readonly otherFiles: string[] = [];
  private readonly copies = new CopyFinder();

  constructor(private readonly paths: readonly string[]) {}

  async read(listener: Listener): Promise<void> {
    const files = new Set<string>();
    for (const path of this.paths) {
      const found = await withPathInError(path, () => (statSync(path).isDirectory() ? filesIn(path) : [path]));
      if (found.length === 0) throw new Error(`${path} holds no telemetry: there is no .jsonl file in it`);
      for (const file of found) files.add(file);
    }
    // An imported line can only join a call that has been read.
    for (const path of [...files].sort((a, b) => Number(isImportedFile(a)) - Number(isImportedFile(b)))) {
      const { ours, foreign } = await withPathInError(path, () => this.readFile(path, listener));
      if (ours > 0 || foreign === 0) this.skippedLines += foreign;
      else if (!this.paths.includes(path)) this.otherFiles.push(path);
      else
        throw new Error(
          `${path} is not telemetry, which has one record a line, as in calls.jsonl. For a host's own log, run \`tool-repair scan\`.`,
        );
    }
  }

  private async readFile(path: string, listener: Listener): Promise<{ ours: number; foreign: number }> {
    const counts = { ours: 0, foreign: 0 };
    const isImported = isImportedFile(path);
    this.copies.startFile();
    for await (const lines of lineBatches(piecesOf(path))) {
      for (const line of lines) {
        const text = typeof line === "string" ? line.trim() : undefined;
        if (text === "") continue;
        const parsed = text && parseLine(text);
        counts[parsed ? "ours" : "foreign"]++;
        if (!parsed) continue;
        if (this.copies.isCopy(parsed)) this.repeatedLines++;
        else listener(parsed, isImported);
      }
    }
    return counts;
  }
}
