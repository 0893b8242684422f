import type { LogFacts } from "../../schemas/session-log.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import type { LogFile } from "./find-logs.ts";
import type { LogFormat, LoggedCall, LoggedReply, LoggingHost, Replay } from "./log-format.ts";

interface Context {
  host: LoggingHost;
  /** What the log has said so far. */
  facts: LogFacts;
}

export type ReplayedCall = LoggedCall & Context;
export type ReplayedReply = LoggedReply & Context;

/** A call that was interrupted never gets a result, and must not hold up those behind it. */
const MAX_OPEN_CALLS = 256;
const LINES_TO_RECOGNISE = 1000;

/** The calls of one log, in the order that the model made them, each with its result, and its replies without one. */
export class LogReplay {
  /** Stays `undefined` for a file that is no host's log. */
  format: LogFormat | undefined;
  skippedLines = 0;
  private replay: Replay | undefined;
  private readonly open: LoggedCall[] = [];
  private readonly replies: LoggedReply[] = [];

  constructor(
    private readonly file: LogFile,
    private readonly formats: readonly LogFormat[],
  ) {
    this.format = file.format;
  }

  async *read(onProgress: (position: number) => void): AsyncGenerator<ReplayedCall | ReplayedReply> {
    let count = 0;
    for await (const records of this.batches(onProgress)) {
      for (const record of records) {
        if (!this.replay && ++count > LINES_TO_RECOGNISE) return;
        this.take(record);
        for (const item of this.finished(MAX_OPEN_CALLS)) yield item;
      }
    }
    this.replay?.end?.(this.replies);
    yield* this.finished(0);
  }

  private async *batches(onProgress: (position: number) => void): AsyncGenerator<Iterable<unknown>> {
    const { path, size, format } = this.file;
    if (format?.database) return yield format.database.records(path);
    for await (const { lines, position } of readLogChunks(path, 0, size)) {
      yield Array.from(linesWith(lines), tryParse);
      onProgress(position);
    }
  }

  private take(record: unknown): void {
    this.format ??= this.formats.find((format) => format.recognises?.(record));
    this.replay ??= this.format?.start();
    try {
      if (isRecord(record)) this.replay?.read(record, this.open, this.replies);
      else this.skippedLines++;
    } catch (error) {
      // Nested too deeply to print.
      if (!(error instanceof RangeError)) throw error;
      this.skippedLines++;
    }
  }

  private *finished(mostOpen: number): Generator<ReplayedCall | ReplayedReply> {
    const { open, format, replay } = this;
    if (!format || !replay) return;
    const context = { host: format.host, facts: replay.facts };
    while (open[0]?.result || open.length > mostOpen) yield { ...(open.shift() as LoggedCall), ...context };
    for (const reply of this.replies.splice(0)) yield { ...reply, ...context };
  }
}
