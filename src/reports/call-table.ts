import type { Status } from "../engine/types.ts";
import { type TelemetryLine, TelemetryReader } from "../telemetry/read.ts";
import { ACTIONS, STAGES, type Stage } from "../telemetry/record.ts";
import { hash, Kinds, sessionKey } from "./call.ts";
import type { Filters } from "./filters.ts";
import type { Report } from "./report.ts";
import { findCall, linesAfter, type SeenCall } from "./same-call.ts";
import { Tally } from "./tally.ts";

/** A later hook may see the call only after its repair, or not see its arguments at all. */
const WEIGHTS: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

/** The latest call of each tool and id, in the order of their last lines. A hash as the key saves most of the memory. */
type SessionCalls = Map<number, SeenCall>;

function withEarlier(latest: SeenCall): SeenCall[] {
  const calls = [];
  for (let call: SeenCall | undefined = latest; call; call = call.earlier) calls.push(call);
  return calls.reverse();
}

/** Folds the telemetry's lines into calls. */
export class CallTable {
  private readonly kinds = new Kinds();
  private readonly sessions = new Map<string, SessionCalls>();
  /** Calls without a session have no order among them. */
  private readonly unordered = new Set<SessionCalls>();
  private withoutId = 0;

  /** Gives the call that the line tells of. */
  add({ record, time, isImported }: TelemetryLine): SeenCall {
    const session = this.sessions.getOrInsertComputed(sessionKey(record), () => new Map());
    if (record.session === null) this.unordered.add(session);
    const key = record.callId === null ? --this.withoutId : hash(`${record.tool}\0${record.callId}`);
    const earlier = session.get(key);
    // The constant, so that each call does not hold a string of its own.
    const action = ACTIONS[ACTIONS.indexOf(record.action)] ?? "passed";
    const stage = STAGES.indexOf(record.stage as Stage);
    const line: SeenCall = { kind: this.kinds.of(record), action, time, stage, lines: 1, earlier };
    const call = earlier && findCall(earlier, line, isImported);
    // Only a batch, which comes last, lists parallel calls in the order that the model made them.
    if (earlier) session.delete(key);
    session.set(key, call ? earlier : line);
    return call ? this.fold(call, line) : line;
  }

  /** Visits every call, with its session's previous call of the same tool. */
  forEach(visit: (call: SeenCall, previous: SeenCall | undefined) => void): void {
    for (const session of this.sessions.values()) {
      const previous = new Map<string, SeenCall>();
      for (const call of [...session.values()].flatMap(withEarlier).sort((a, b) => a.time - b.time)) {
        visit(call, previous.get(call.kind.tool));
        if (!this.unordered.has(session)) previous.set(call.kind.tool, call);
      }
    }
  }

  private fold(call: SeenCall, line: SeenCall): SeenCall {
    const [kept, other] =
      WEIGHTS[line.kind.status] > WEIGHTS[call.kind.status] ? [line.kind, call.kind] : [call.kind, line.kind];
    call.kind = kept.model === null && other.model !== null ? this.kinds.of({ ...kept, model: other.model }) : kept;
    call.lines = linesAfter(call, line);
    if (ACTIONS.indexOf(line.action) > ACTIONS.indexOf(call.action)) call.action = line.action;
    call.time = Math.max(call.time, line.time);
    call.stage = line.stage;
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
