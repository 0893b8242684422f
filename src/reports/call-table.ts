import type { Status } from "../engine/types.ts";
import { type TelemetryLine, TelemetryReader } from "../telemetry/read.ts";
import { ACTIONS, STAGES, type Stage } from "../telemetry/record.ts";
import { Kinds, threadKey } from "./call.ts";
import type { Filters } from "./filters.ts";
import type { Report } from "./report.ts";
import { findCall, type SeenCall } from "./same-call.ts";
import { Tally } from "./tally.ts";

/** A later hook may see the call only after its repair, or not see its arguments at all. */
const WEIGHTS: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

interface Thread {
  calls: SeenCall[];
  /** The latest call of each id. The key is the id's hash, which takes a fraction of the memory. */
  latest: Map<number, SeenCall>;
}

const newThread = (): Thread => ({ calls: [], latest: new Map() });

/** Folds the telemetry's lines into calls. */
export class CallTable {
  private readonly kinds = new Kinds();
  private readonly threads = new Map<string, Thread>();
  /** The threads of calls without a session, which have no order among them. */
  private readonly unordered = new Set<Thread>();
  private lineCount = 0;

  /** Gives the call that the line tells of. */
  add({ record, time, isImported }: TelemetryLine): SeenCall {
    const thread = this.threads.getOrInsertComputed(threadKey(record), newThread);
    if (record.session === null) this.unordered.add(thread);
    const id = record.callId === null ? undefined : Number(Bun.hash(record.callId));
    const earlier = id === undefined ? undefined : thread.latest.get(id);
    // The constant, so that each call does not hold a string of its own.
    const action = ACTIONS[ACTIONS.indexOf(record.action)] ?? "passed";
    const stage = STAGES.indexOf(record.stage as Stage);
    const [kind, blocks, order] = [this.kinds.of(record), Number(action === "blocked"), this.lineCount++];
    const line: SeenCall = { kind, action, time, stage, lines: 1, blocks, order, earlier };
    const call = earlier && findCall(earlier, line, isImported);
    if (call) return this.fold(call, line);
    thread.calls.push(line);
    if (id !== undefined) thread.latest.set(id, line);
    return line;
  }

  /** Visits every call, with its session's previous call of the same tool. */
  forEach(visit: (call: SeenCall, previous: SeenCall | undefined) => void): void {
    for (const thread of this.threads.values()) {
      const calls = thread.calls.sort((a, b) => a.time - b.time || a.order - b.order);
      for (const [index, call] of calls.entries())
        visit(call, this.unordered.has(thread) ? undefined : calls[index - 1]);
    }
  }

  private fold(call: SeenCall, line: SeenCall): SeenCall {
    const [kept, other] =
      WEIGHTS[line.kind.status] > WEIGHTS[call.kind.status] ? [line.kind, call.kind] : [call.kind, line.kind];
    call.kind = kept.model === null && other.model !== null ? this.kinds.of({ ...kept, model: other.model }) : kept;
    if (ACTIONS.indexOf(line.action) > ACTIONS.indexOf(call.action)) call.action = line.action;
    call.time = Math.max(call.time, line.time);
    call.stage = line.stage;
    call.order = line.order;
    call.blocks += line.blocks;
    call.lines++;
    return call;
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
