import { fullGC } from "bun:jsc";
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { TelemetryRecord } from "../state/telemetry/record.ts";
import { type CallFacts, FactsCache, sessionKey } from "./call.ts";
import type { Filters } from "./filters.ts";
import { type JoinedCall, LineJoiner } from "./join-lines.ts";
import type { Report } from "./report.ts";
import { Tally } from "./tally.ts";

const LINES_PER_COLLECTION = 8000;

/**
 * The telemetry's lines, grouped by session. The lines of one call may lie far apart, so none can be counted until all
 * are read. To keep that small, each waits as three numbers: the index of its facts, its time, and a hash of its id.
 */
export class LinesBySession {
  readonly cache = new FactsCache();
  readonly sessions = new Map<string, number[]>();
  private linesSinceCollection = 0;

  constructor(private readonly linesPerCollection = LINES_PER_COLLECTION) {}

  /** Gives the line's number within its session. */
  add(record: TelemetryRecord, time: number, isImported: boolean): number {
    this.collectGarbageAfter(1);
    const numbers = this.sessions.getOrInsertComputed(sessionKey(record), () => []);
    const id = record.callId === null ? 0 : Number(Bun.hash(`${record.tool}\0${record.callId}`));
    return numbers.push(this.cache.of(record, isImported).index, time, id) / 3 - 1;
  }

  /** One session's calls, in the order that they were made. */
  callsOf(key: string): JoinedCall[] {
    const numbers = this.sessions.get(key) ?? [];
    this.collectGarbageAfter(numbers.length / 3);
    const joiner = new LineJoiner(this.cache);
    for (let at = 0; at < numbers.length; at += 3)
      joiner.add(
        this.cache.all[numbers[at] as number] as CallFacts,
        numbers[at + 1] as number,
        numbers[at + 2] as number,
      );
    // Only the batch hook, which comes last, lists parallel calls in the order that the model made them.
    return joiner.calls.sort((a, b) => a.time - b.time || a.lastLine - b.lastLine);
  }

  /** Left to itself, Bun lets garbage grow to several times what is in use. A collection takes longer with more sessions. */
  private collectGarbageAfter(lines: number): void {
    this.linesSinceCollection += lines;
    if (this.linesSinceCollection < this.linesPerCollection + this.sessions.size) return;
    this.linesSinceCollection = 0;
    fullGC();
  }
}

export async function reportOnTelemetry(source: TelemetrySource, filters: Filters): Promise<Report> {
  const [lines, tally] = [new LinesBySession(), new Tally(filters)];
  await source.read(({ record, time }, isImported) => {
    if ("event" in record) tally.addEvent(record, time);
    else lines.add(record, time, isImported);
  });
  // The key of a host's calls that have no session ends with its separator.
  for (const key of lines.sessions.keys()) {
    tally.addSession(lines.callsOf(key), !key.endsWith("\0"));
    lines.sessions.delete(key);
  }
  return tally.report(source);
}
