import { statSync } from "node:fs";
import { basename } from "node:path";
import { NEWLINE } from "../util/lines.ts";
import { linesWith, readLogChunks } from "../util/log-chunks.ts";
import { causeOf } from "../util/read.ts";
import { tryParse } from "../util/values.ts";
import { telemetryFiles } from "./append.ts";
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
    isTextList(record.paths) &&
    isTextList(record.problems ?? []) &&
    isText(record.sentAs ?? "")
  );
}

export interface TelemetryLine {
  record: TelemetryRecord;
  /** In milliseconds. */
  time: number;
  /** It was added by `scan --import`. */
  isImported: boolean;
}

/** Reads the hooks' lines in the order that they were written, and then the imported ones. */
export class TelemetryReader {
  /** Torn or foreign lines. */
  skippedLines = 0;
  /** By inode, which a file keeps when it is rotated. */
  private positions = new Map<bigint, number>();

  /** With `follows`, a last line that has no end is left for the next read, since it may be still being written. */
  constructor(private readonly follows = false) {}

  /** Hands over each line that an earlier read has not. */
  async read(take: (line: TelemetryLine) => void): Promise<void> {
    const positions = new Map<bigint, number>();
    for (const path of telemetryFiles()) {
      try {
        const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
        if (!stats?.isFile()) continue;
        const [from, size] = [this.positions.get(stats.ino) ?? 0, Number(stats.size)];
        positions.set(stats.ino, await this.readFile(path, from <= size ? from : 0, size, take));
      } catch (error) {
        throw new Error(`cannot read ${path}: ${causeOf(error)}`);
      }
    }
    this.positions = positions;
  }

  /** Gives where the next read starts. */
  private async readFile(
    path: string,
    from: number,
    size: number,
    take: (line: TelemetryLine) => void,
  ): Promise<number> {
    const isImported = basename(path).startsWith("imported");
    let position = from;
    for await (const { lines, resumeAt } of readLogChunks(path, from, size)) {
      position = resumeAt;
      if (this.follows && lines.at(-1) !== NEWLINE) break;
      for (const line of linesWith(lines)) {
        const record = tryParse(line);
        const time = isRecordOfThisFormat(record) ? Date.parse(record.time) : Number.NaN;
        if (Number.isNaN(time)) this.skippedLines++;
        else take({ record: record as TelemetryRecord, time, isImported });
      }
    }
    return position;
  }
}
