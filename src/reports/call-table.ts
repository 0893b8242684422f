import type { Status } from "../engine/types.ts";
import { ACTIONS, type Action, type TelemetryRecord } from "../telemetry/record.ts";
import { type Call, callHash, type Kind, Kinds, threadHash } from "./call.ts";
import { entry } from "./entry.ts";
import { KeyIndex, withRoomFor } from "./key-index.ts";

/** A later hook may see the call only after its repair, or not see its arguments at all. */
const WEIGHTS: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

/** Folds the lines of each call into one row of typed arrays. */
export class CallTable {
  private readonly kinds = new Kinds();
  private readonly rows = new KeyIndex();
  private readonly threads = new KeyIndex();
  private lineCount = 0;
  private session: string | null = null;
  private sessionThreads = new Map<Kind, bigint>();

  private kindOf = new Uint32Array(0);
  private actionOf = new Uint8Array(0);
  /** Of a call's last line: only the last event, the batch, lists parallel calls in the model's order. */
  private timeOf = new Float64Array(0);
  private lineOf = new Uint32Array(0);
  /** Each thread is a linked list, by row number plus one. */
  private earlierOf = new Uint32Array(0);
  private latestOfThread = new Uint32Array(0);

  add(record: TelemetryRecord, time: number): void {
    const line = this.lineCount++;
    const kind = this.kinds.of(record);
    const thread = this.threadOf(record, kind);
    const fresh = this.rows.size;
    const row = this.rows.add(record.callId === null ? callHash(0n, `${line}`) : callHash(thread, record.callId));
    if (row === fresh) this.open(row, record.session === null ? callHash(0n, `${line}`) : thread);
    this.kindOf[row] = (row === fresh ? kind : this.fold(this.kindAt(row), kind)).number;
    this.actionOf[row] = Math.max(this.actionOf[row] as number, ACTIONS.indexOf(record.action));
    if (row === fresh || time >= (this.timeOf[row] as number)) {
      this.timeOf[row] = time;
      this.lineOf[row] = line;
    }
  }

  /** Visits every call, with its session's previous call of the same tool. */
  forEach(visit: (call: Call, previous: Call | undefined) => void): void {
    const { timeOf, lineOf } = this;
    const byTime = (a: number, b: number): number =>
      (timeOf[a] as number) - (timeOf[b] as number) || (lineOf[a] as number) - (lineOf[b] as number);
    for (let thread = 0; thread < this.threads.size; thread++) {
      const rows: number[] = [];
      for (let link = this.latestOfThread[thread]; link; link = this.earlierOf[link - 1]) rows.push(link - 1);
      let previous: Call | undefined;
      for (const row of rows.reverse().sort(byTime)) {
        const action = ACTIONS[this.actionOf[row] as number] as Action;
        const call = { kind: this.kindAt(row), action, time: timeOf[row] as number };
        visit(call, previous);
        previous = call;
      }
    }
  }

  /** Lines come in runs of one session, so its threads are seldom hashed twice. */
  private threadOf(record: TelemetryRecord, kind: Kind): bigint {
    if (record.session !== this.session) {
      this.session = record.session;
      this.sessionThreads = new Map();
    }
    return entry(this.sessionThreads, kind, () => threadHash(record));
  }

  private kindAt(row: number): Kind {
    return this.kinds.all[this.kindOf[row] as number] as Kind;
  }

  private fold(first: Kind, second: Kind): Kind {
    const [kept, other] = WEIGHTS[second.status] > WEIGHTS[first.status] ? [second, first] : [first, second];
    return kept.model === null && other.model !== null ? this.kinds.of({ ...kept, model: other.model }) : kept;
  }

  private open(row: number, threadKey: bigint): void {
    if (row >= this.kindOf.length) {
      this.kindOf = withRoomFor(this.kindOf, row);
      this.actionOf = withRoomFor(this.actionOf, row);
      this.timeOf = withRoomFor(this.timeOf, row);
      this.lineOf = withRoomFor(this.lineOf, row);
      this.earlierOf = withRoomFor(this.earlierOf, row);
    }
    const thread = this.threads.add(threadKey);
    this.latestOfThread = withRoomFor(this.latestOfThread, thread);
    this.earlierOf[row] = this.latestOfThread[thread] as number;
    this.latestOfThread[thread] = row + 1;
  }
}
