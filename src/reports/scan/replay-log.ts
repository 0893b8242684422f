import type { LogFacts } from "../../schemas/session-log.ts";
import { collectAfterReading } from "../../util/garbage.ts";
import { allLines, readLogChunks } from "../../util/log-chunks.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import type { LogFile } from "./find-logs.ts";
import { LOG_FORMATS } from "./formats.ts";
import type { LogFormat, LoggedCall, LoggingHost, Replay } from "./log-format.ts";

export interface ReplayedCall extends LoggedCall {
  host: LoggingHost;
  /** What the log has said so far. */
  facts: LogFacts;
}

/** A call that was interrupted never gets a result, and must not hold up those behind it. */
const MAX_OPEN_CALLS = 256;
const LINES_TO_RECOGNISE = 1000;

/** The calls of one log, in the order that the model made them, each with its result. */
export class LogReplay {
  /** Stays `undefined` for a file that is no host's log. */
  format: LogFormat | undefined;
  skippedLines = 0;

  constructor(
    private readonly file: LogFile,
    private readonly onProgress: (position: number) => void,
  ) {}

  async *calls(): AsyncGenerator<ReplayedCall> {
    const open: LoggedCall[] = [];
    let replay: Replay | undefined;
    let lineCount = 0;
    const takeOldest = (): ReplayedCall => ({
      ...(open.shift() as LoggedCall),
      host: (this.format as LogFormat).host,
      facts: (replay as Replay).facts,
    });
    for await (const { lines, position } of readLogChunks(this.file.path, 0, this.file.size)) {
      for (const line of allLines(lines)) {
        if (!replay && ++lineCount > LINES_TO_RECOGNISE) return;
        const record = tryParse(line);
        this.format ??= LOG_FORMATS.find((format) => format.recognises(record));
        replay ??= this.format?.start();
        try {
          if (isRecord(record)) replay?.read(record, open, []);
          else this.skippedLines++;
        } catch (error) {
          // Nested too deeply to print.
          if (!(error instanceof RangeError)) throw error;
          this.skippedLines++;
        }
        while (open[0]?.result || open.length > MAX_OPEN_CALLS) yield takeOldest();
      }
      this.onProgress(position);
      collectAfterReading(lines.length);
    }
    while (open.length > 0) yield takeOldest();
  }
}
