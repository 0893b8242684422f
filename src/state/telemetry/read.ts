import { statSync } from "node:fs";
import { basename } from "node:path";
import { NEWLINE } from "../../util/lines.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn, causeOf } from "../../util/read.ts";
import { telemetryFiles } from "./append.ts";
import type { EventRecord } from "./event.ts";
import { type ParsedLine, parseLine, parseLines } from "./parse.ts";

/** `isImported` says that the line was added by `scan --import`. */
export type Listener = (line: ParsedLine, isImported: boolean) => void;

export interface TelemetrySource {
  /** Lines that are half written, or are no telemetry. */
  skippedLines: number;
  /** Lines that were given more than once, and handed over once. */
  repeatedLines?: number;
  /** Files that were passed over, since they hold no telemetry. */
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

  /** Hands over each line that an earlier read has not. */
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

  /** Gives where the next read starts. */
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
