import type { Status } from "../engine/types.ts";
import type { TelemetryLine } from "../telemetry/read.ts";
import { ACTIONS, STAGES, type Stage } from "../telemetry/record.ts";
import { Column, Numbering } from "../util/columns.ts";
import { sessionKey, type Traits, TraitsPool } from "./call.ts";
import { findCall, type JoinedLines, linesAfter, MAX_WAITING_CALLS } from "./same-call.ts";

/** A later hook may see the call only after its repair, or not see its arguments at all. */
const WEIGHTS: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

/** What is known of a call but its time. Few of these are distinct. */
type Progress = Omit<JoinedLines, "time" | "number">;

/** Follows `links` from `last` to 0, and gives at most `most` numbers, the oldest first. */
function chain(links: Column, last: number, most = Number.POSITIVE_INFINITY): number[] {
  const numbers: number[] = [];
  for (let at = last; at !== 0 && numbers.length < most; at = links.get(at)) numbers.push(at);
  return numbers.reverse();
}

/** Folds the telemetry's lines into calls. A call is a number from 1 on, into columns. */
export class CallTable {
  private readonly traits = new TraitsPool();
  private readonly progress: Progress[] = [];
  private readonly progressIndex = new Map<Traits, Map<string, number>>();
  private calls = 0;
  private lines = 0;
  // By call.
  private readonly progressOf = new Column();
  private readonly times = new Column(Float64Array);
  private readonly lastLines = new Column();
  private readonly earlierWithId = new Column();
  private readonly earlierInSession = new Column();
  /** An id counts within one session and tool. */
  private readonly ids = new Numbering();
  private readonly latestWithId = new Column();
  private readonly sessions = new Numbering();
  private readonly latestInSession = new Column();
  /** Each host's calls that have no session are held as one. */
  private readonly nameless = new Set<number>();

  /** How many objects it holds on the heap, however many calls share them. */
  get objects(): number {
    return this.progress.length;
  }

  /** Gives the call that the line tells of, as it now stands. */
  add({ record, time, isImported }: TelemetryLine): JoinedLines {
    const session = this.sessions.numberOf(sessionKey(record));
    if (record.session === null) this.nameless.add(session);
    const [traits, stage] = [this.traits.of(record), STAGES.indexOf(record.stage as Stage)];
    const line: JoinedLines = { number: this.calls + 1, traits, action: record.action, time, stage, lines: 1 };
    const id = record.callId === null ? 0 : this.ids.numberOf(`${session}\0${record.tool}\0${record.callId}`);
    const latest = id && this.latestWithId.get(id);
    const candidates = chain(this.earlierWithId, latest, MAX_WAITING_CALLS).map((other) => this.callAt(other));
    const call = latest && findCall(candidates, line, isImported);
    if (call) return this.store(this.fold(call, line));
    this.calls++;
    this.earlierWithId.set(line.number, latest);
    this.latestWithId.set(id, line.number);
    this.earlierInSession.set(line.number, this.latestInSession.get(session));
    this.latestInSession.set(session, line.number);
    return this.store(line);
  }

  /** Each session's calls, in the order that they were made. */
  *bySession(): Generator<{ calls: Iterable<JoinedLines>; isNamed: boolean }> {
    const { times, lastLines } = this;
    for (let session = 1; session <= this.sessions.size; session++) {
      const numbers = chain(this.earlierInSession, this.latestInSession.get(session));
      // Only a batch, which comes last, lists parallel calls in the order that the model made them.
      numbers.sort((a, b) => times.get(a) - times.get(b) || lastLines.get(a) - lastLines.get(b));
      yield { calls: this.callsAt(numbers), isNamed: !this.nameless.has(session) };
    }
  }

  private *callsAt(numbers: readonly number[]): Generator<JoinedLines> {
    for (const number of numbers) yield this.callAt(number);
  }

  private callAt(number: number): JoinedLines {
    const { traits, action, stage, lines } = this.progress[this.progressOf.get(number)] as Progress;
    return { number, traits, action, time: this.times.get(number), stage, lines };
  }

  private store(call: JoinedLines): JoinedLines {
    const { number, traits, action, time, stage, lines } = call;
    const index = this.progressIndex
      .getOrInsertComputed(traits, () => new Map())
      .getOrInsertComputed(
        `${action}${stage},${lines}`,
        () => this.progress.push({ traits, action, stage, lines }) - 1,
      );
    this.progressOf.set(number, index);
    this.times.set(number, time);
    this.lastLines.set(number, ++this.lines);
    return call;
  }

  private fold(call: JoinedLines, line: JoinedLines): JoinedLines {
    const isWeightier = WEIGHTS[line.traits.status] > WEIGHTS[call.traits.status];
    const [kept, other] = isWeightier ? [line.traits, call.traits] : [call.traits, line.traits];
    // The first line is nearest to the response, which may name the provider behind a router.
    const [model, provider] = [kept.model ?? other.model, call.traits.provider ?? line.traits.provider];
    return {
      number: call.number,
      traits: model === kept.model && provider === kept.provider ? kept : this.traits.of({ ...kept, model, provider }),
      action: ACTIONS.indexOf(line.action) > ACTIONS.indexOf(call.action) ? line.action : call.action,
      time: Math.max(call.time, line.time),
      stage: line.stage,
      lines: linesAfter(call, line),
    };
  }
}
