import { constants, Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { LogFacts } from "../../schemas/session-log.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import type { LogFile } from "./find-logs.ts";
import type { LogFormat, LoggingHost, Replay } from "./log-format.ts";
import { type LogEntry, Timeline } from "./timeline.ts";

export interface LogContext {
  host: LoggingHost;
  /** What the log has said so far. */
  facts: LogFacts;
}

const LINES_TO_RECOGNISE = 1000;

function openDatabase(path: string): Database {
  // Even a reader makes SQLite create its two side files, unless it is told that nobody is writing.
  const uri = `${pathToFileURL(path).href}${existsSync(`${path}-wal`) ? "" : "?immutable=1"}`;
  return new Database(uri, constants.SQLITE_OPEN_READONLY | constants.SQLITE_OPEN_URI);
}

/** The entries of one log, whatever its format. */
export class LogReplay {
  /** Stays `undefined` for a file that is no host's log. */
  format: LogFormat | undefined;
  skippedLines = 0;
  private replay: Replay | undefined;
  private readonly timeline = new Timeline();

  constructor(
    private readonly file: LogFile,
    private readonly formats: readonly LogFormat[],
  ) {
    this.format = file.format;
  }

  async *read(onProgress: (position: number) => void): AsyncGenerator<[LogEntry, LogContext]> {
    let count = 0;
    for await (const records of this.batches(onProgress)) {
      for (const record of records) {
        if (!this.replay && ++count > LINES_TO_RECOGNISE) return;
        this.take(record);
        for (const entry of this.finished(false)) yield entry;
      }
    }
    this.replay?.end?.();
    yield* this.finished(true);
  }

  private async *batches(onProgress: (position: number) => void): AsyncGenerator<Iterable<unknown>> {
    const { path, size, format } = this.file;
    if (format?.database) {
      using database = openDatabase(path);
      return yield format.database.records(database);
    }
    for await (const { lines, position } of readLogChunks(path, 0, size)) {
      yield Array.from(linesWith(lines), tryParse);
      onProgress(position);
    }
  }

  private take(record: unknown): void {
    this.format ??= this.formats.find((format) => format.recognises?.(record));
    this.replay ??= this.format?.start(this.timeline);
    try {
      if (isRecord(record)) this.replay?.read(record);
      else this.skippedLines++;
    } catch (error) {
      // Nested too deeply to print.
      if (!(error instanceof RangeError)) throw error;
      this.skippedLines++;
    }
  }

  private *finished(hasEnded: boolean): Generator<[LogEntry, LogContext]> {
    const { format, replay } = this;
    if (!format || !replay) return;
    for (const entry of this.timeline.takeFinished(hasEnded))
      yield [entry, { host: replay.host ?? format.host, facts: replay.facts }];
  }
}
