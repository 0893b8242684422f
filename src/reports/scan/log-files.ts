// Finds the hosts' logs, and reads each into calls, replies and messages.
import { constants, Database } from "bun:sqlite";
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { causeOf, listFolder } from "../../util/files.ts";
import { linesWith, readLogChunks } from "../../util/lines.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import { type LogEntry, type LogFormat, type LoggingHost, Timeline } from "./log-format.ts";

export interface LogFile {
  path: string;
  size: number;
  modified: number;
  /** The user named this very file, so it is an error if it is no log. */
  named: boolean;
  /** Set for a database. A file of lines shows its format by its content. */
  format: LogFormat | undefined;
}

const LOG_NAME = /\.jsonl(?:\.zstd?)?$/;

export function cannotRead(path: string, error: unknown): string {
  // SQLite's message says more than its error code.
  const { name, message } = error as Error;
  return `cannot read ${path}: ${name === "SQLiteError" ? message : causeOf(error)}`;
}

/** A database's folder also holds snapshots and work trees, which are not searched. */
export function usualPaths({ usualFolders, database }: LogFormat): string[] {
  if (!database) return usualFolders().filter(existsSync);
  return usualFolders().flatMap((folder) =>
    listFolder(folder)
      .filter((name) => database.fileName.test(name))
      .map((name) => join(folder, name)),
  );
}

/** Each file once, however many paths and links lead to it. With no `paths`, looks in the hosts' usual folders. */
export function findLogs(
  paths: readonly string[],
  formats: readonly LogFormat[],
): { files: LogFile[]; unreadable: string[] } {
  const files: LogFile[] = [];
  const unreadable: string[] = [];
  const seen = new Set<string>();
  const visitFolder = (path: string): void => {
    const names = readdirSync(path).sort();
    const superseded = new Set(formats.flatMap((format) => format.superseded?.(names) ?? []));
    for (const name of names) if (!superseded.has(name)) visit(join(path, name), false);
  };
  const visit = (path: string, named: boolean): void => {
    try {
      const stats = statSync(path);
      const format = formats.find(({ database }) => database?.fileName.test(basename(path)));
      const isLog = stats.isFile() && (named || format !== undefined || LOG_NAME.test(path));
      if (!isLog && !stats.isDirectory()) {
        if (named) throw new Error("it is neither a file nor a folder");
        return;
      }
      const real = realpathSync(path);
      if (seen.has(real)) return;
      seen.add(real);
      if (isLog) files.push({ path, size: stats.size, modified: stats.mtime.getTime(), named, format });
      else visitFolder(path);
    } catch (error) {
      if (named) throw new Error(cannotRead(path, error));
      unreadable.push(cannotRead(path, error));
    }
  };
  for (const path of paths.length > 0 ? paths : formats.flatMap(usualPaths)) visit(path, paths.length > 0);
  return { files, unreadable };
}

export interface LogContext {
  host: LoggingHost;
  /** The tools and the model that the log has named so far. */
  facts: LogFacts;
}

const LINES_TO_RECOGNISE = 1000;

function openDatabase(path: string): Database {
  // Even a reader makes SQLite create its two side files, unless it is told that nobody is writing.
  const uri = `${pathToFileURL(path).href}${existsSync(`${path}-wal`) ? "" : "?immutable=1"}`;
  return new Database(uri, constants.SQLITE_OPEN_READONLY | constants.SQLITE_OPEN_URI);
}

async function* recordsIn(
  { path, size, format }: LogFile,
  onProgress: (position: number) => void,
): AsyncGenerator<Iterable<unknown>> {
  if (format?.database) {
    using database = openDatabase(path);
    return yield format.database.records(database);
  }
  for await (const { lines, position } of readLogChunks(path, 0, size)) {
    yield Array.from(linesWith(lines), tryParse);
    onProgress(position);
  }
}

/** Hands over the entries of one log, whatever its format. Gives `undefined` for a file that is no host's log. */
export async function readLog(
  file: LogFile,
  formats: readonly LogFormat[],
  onEntry: (entry: LogEntry, log: LogContext) => Promise<void>,
  onProgress: (position: number) => void,
): Promise<{ skippedLines: number } | undefined> {
  const timeline = new Timeline();
  let [format, replay] = [file.format, file.format?.start(timeline)];
  let [unrecognised, skippedLines] = [0, 0];
  const handOver = async (hasEnded: boolean): Promise<void> => {
    for (const entry of timeline.takeFinished(hasEnded))
      if (format && replay) await onEntry(entry, { host: replay.host ?? format.host, facts: timeline.facts });
  };
  for await (const records of recordsIn(file, onProgress)) {
    for (const record of records) {
      if (!replay && ++unrecognised > LINES_TO_RECOGNISE) return undefined;
      format ??= formats.find((each) => each.recognises?.(record));
      replay ??= format?.start(timeline);
      try {
        if (isRecord(record)) replay?.read(record);
        else skippedLines++;
      } catch (error) {
        // A value is nested too deeply for `JSON.stringify`.
        if (!(error instanceof RangeError)) throw error;
        skippedLines++;
      }
      await handOver(false);
    }
  }
  replay?.end?.();
  await handOver(true);
  return replay && { skippedLines };
}
