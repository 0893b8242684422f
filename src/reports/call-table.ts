import type { Status } from "../engine/types.ts";
import { type TelemetryLine, TelemetryReader } from "../telemetry/read.ts";
import { ACTIONS, STAGES, type Stage } from "../telemetry/record.ts";
import { hash, type Kind, Kinds, sessionKey } from "./call.ts";
import type { Filters } from "./filters.ts";
import type { Report } from "./report.ts";
import { findCall, type JoinedCall, linesAfter, MAX_WAITING_CALLS } from "./same-call.ts";
import { Tally } from "./tally.ts";

/** A later hook may see the call only after its repair, or not see its arguments at all. */
const WEIGHTS: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

/** All that is known of a call but its time. */
type Progress = Omit<JoinedCall, "time" | "number">;

/** Folds the telemetry's lines into calls. A call is a number into lists, since an object for each takes a third more. */
export class CallTable {
  private readonly kinds = new Kinds();
  private readonly knownProgress = new Map<Kind, Map<string, Progress>>();
  private readonly progress: Progress[] = [];
  private readonly times: number[] = [];
  /** Each session's latest call of each tool and id, by their hash, in the order of their last lines. */
  private readonly sessions = new Map<string, Map<number, number>>();
  /** For a call whose id was used before, the call that had it last. */
  private readonly earlier = new Map<number, number>();
  /** Calls without a session have no order among them. */
  private readonly unordered = new Set<string>();

  /** Gives the call that the line tells of, as it now stands. */
  add({ record, time, isImported }: TelemetryLine): JoinedCall {
    const session = this.sessions.getOrInsertComputed(sessionKey(record), () => new Map());
    if (record.session === null) this.unordered.add(sessionKey(record));
    const [number, stage] = [this.times.length, STAGES.indexOf(record.stage as Stage)];
    const line: JoinedCall = { number, kind: this.kinds.of(record), action: record.action, time, stage, lines: 1 };
    const key = record.callId === null ? -1 - number : hash(`${record.tool}\0${record.callId}`);
    const latest = session.get(key);
    if (latest === undefined) {
      session.set(key, number);
      return this.store(line);
    }
    const candidates = this.numbersUpTo(latest, MAX_WAITING_CALLS).map((other) => this.callAt(other));
    const call = findCall(candidates, line, isImported);
    if (!call) this.earlier.set(number, latest);
    // Only a batch, which comes last, lists parallel calls in the order that the model made them.
    session.delete(key);
    session.set(key, call ? latest : number);
    return this.store(call ? this.fold(call, line) : line);
  }

  /** Visits every call, with its session's previous call of the same tool. */
  forEach(visit: (call: JoinedCall, previous: JoinedCall | undefined) => void): void {
    for (const [name, session] of this.sessions) {
      const previous = new Map<string, JoinedCall>();
      const numbers = [...session.values()].flatMap((latest) => this.numbersUpTo(latest));
      for (const number of numbers.sort((a, b) => (this.times[a] as number) - (this.times[b] as number))) {
        const call = this.callAt(number);
        visit(call, previous.get(call.kind.tool));
        if (!this.unordered.has(name)) previous.set(call.kind.tool, call);
      }
    }
  }

  /** The last `most` calls with the id of `latest`, the oldest first. */
  private numbersUpTo(latest: number, most = Number.POSITIVE_INFINITY): number[] {
    const numbers: number[] = [];
    for (let at: number | undefined = latest; at !== undefined && numbers.length < most; at = this.earlier.get(at))
      numbers.push(at);
    return numbers.reverse();
  }

  private callAt(number: number): JoinedCall {
    const { kind, action, stage, lines } = this.progress[number] as Progress;
    return { number, kind, action, time: this.times[number] as number, stage, lines };
  }

  private store(call: JoinedCall): JoinedCall {
    const { number, kind, action, time, stage, lines } = call;
    const known = this.knownProgress.getOrInsertComputed(kind, () => new Map());
    this.progress[number] = known.getOrInsert(`${action}${stage},${lines}`, { kind, action, stage, lines });
    this.times[number] = time;
    return call;
  }

  private fold(call: JoinedCall, line: JoinedCall): JoinedCall {
    const [kept, other] =
      WEIGHTS[line.kind.status] > WEIGHTS[call.kind.status] ? [line.kind, call.kind] : [call.kind, line.kind];
    return {
      number: call.number,
      kind: kept.model === null && other.model !== null ? this.kinds.of({ ...kept, model: other.model }) : kept,
      action: ACTIONS.indexOf(line.action) > ACTIONS.indexOf(call.action) ? line.action : call.action,
      time: Math.max(call.time, line.time),
      stage: line.stage,
      lines: linesAfter(call, line),
    };
  }
}

export async function reportOnTelemetry(filters: Filters): Promise<Report> {
  const [reader, table, tally] = [new TelemetryReader(), new CallTable(), new Tally(filters)];
  await reader.read((line) => table.add(line));
  table.forEach((call, previous) => {
    tally.add(call, previous);
  });
  return tally.report(reader.skippedLines);
}
