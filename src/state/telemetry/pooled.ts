// Reads telemetry files that users have collected from several machines.
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { causeOf } from "../../util/files.ts";
import { lineBatches } from "../../util/lines.ts";
import { isImportedFile, type Listener, type ParsedLine, parseLine, type TelemetrySource } from "./read.ts";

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
