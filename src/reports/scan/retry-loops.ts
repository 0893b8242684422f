import type { TelemetryRecord } from "../../telemetry/record.ts";
import type { RetryLoop } from "../report.ts";

const SHORTEST_LOOP = 2;
const LOOPS_KEPT = 10;

/** Finds the longest runs of failed calls of one tool in one session. */
export class RetryLoops {
  readonly longest: RetryLoop[] = [];
  private readonly running = new Map<string, RetryLoop>();

  noteFailure(thread: string, { tool, model, host, session, time }: TelemetryRecord, file: string): void {
    const loop = this.running.get(thread);
    if (loop) loop.length++;
    else this.running.set(thread, { length: 1, tool, model, host, session, start: time, endedValid: false, file });
  }

  end(thread: string, endedValid: boolean): void {
    const loop = this.running.get(thread);
    this.running.delete(thread);
    if (!loop || loop.length < SHORTEST_LOOP) return;
    this.longest.push({ ...loop, endedValid });
    this.longest.sort((a, b) => b.length - a.length).splice(LOOPS_KEPT);
  }

  endAll(): void {
    for (const thread of this.running.keys()) this.end(thread, false);
  }
}
