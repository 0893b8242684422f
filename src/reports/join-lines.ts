// A call can have several telemetry lines, one for each stage that saw it. This file joins them into calls.
// The id alone is not enough, because some providers give many calls the same one, such as `Bash:0`. So lines with the
// same host, session, tool and id are one call only if their stages rise, and the earlier could have led to the later.
import { fullGC } from "bun:jsc";
import { isFault, type Status } from "../engine/types.ts";
import { ACTIONS, STAGES, type Stage, type TelemetryRecord } from "../state/telemetry/record.ts";
import { ALL_FACTS, type CallFacts, factsOf, type RecordedCall, sessionKey } from "./call.ts";

/** One line, or all the lines of a call so far. Its time and stage are those of the last line. */
interface JoinedCall extends RecordedCall {
  /** An index into `STAGES`, or `NO_STAGE`. */
  stage: number;
  lineCount: number;
  /** Lines are numbered from 0 as they are added. This is the one that gave the call its status. */
  mainLine: number;
  lastLine: number;
}

const NO_STAGE = -1;
const BEFORE = STAGES.indexOf("before");
const AFTER = STAGES.indexOf("after");

/** Limits on the earlier calls that a line may belong to. Some calls never reach a later stage. */
const MAX_CANDIDATES = 64;
const MAX_WAIT_MS = 3_600_000;

/** The highest counts, since a later hook may see the call only after its repair, or not see its arguments at all. */
const STATUS_PRIORITY: Readonly<Record<Status, number>> = { unchecked: 0, valid: 1, repaired: 2, rejected: 2 };

function hasSameOutcome({ facts: a }: RecordedCall, { facts: b }: RecordedCall): boolean {
  return a.status === b.status && `${a.rules}` === `${b.rules}` && `${a.paths}` === `${b.paths}`;
}

/** The lines of one call can differ: a later stage may see it repaired, coerced by the host, or not at all. */
function couldLeadTo(call: JoinedCall, line: JoinedCall): boolean {
  const { action, status } = call.facts;
  const isValid = line.facts.status === "valid";
  if (action === "blocked") return line.facts.action === "blocked" || (line.stage > AFTER && !isValid);
  return !(call.stage === BEFORE && action !== "rewritten" && isFault(status) && isValid);
}

function findByStage(calls: readonly JoinedCall[], line: JoinedCall): JoinedCall | undefined {
  const isRecent = (call: JoinedCall): boolean => calls.length === 1 || line.time - call.time < MAX_WAIT_MS;
  const waiting = calls.filter(
    (call) => call.stage !== NO_STAGE && call.stage < line.stage && isRecent(call) && couldLeadTo(call, line),
  );
  return waiting.find((call) => hasSameOutcome(call, line)) ?? waiting[0];
}

/** The most lines that version 0.1.0 wrote for one call. A plugin wrote one, and so did each hook. */
function maxLines({ facts: { host, status } }: RecordedCall): number {
  if (host === "claude-code") return isFault(status) ? 4 : 3;
  return host === "dsh" && isFault(status) ? 2 : 1;
}

/** Version 0.1.0 wrote no stage. Its lines belong to one call unless they are too many or contradict each other. */
function belongsWithoutStage(call: JoinedCall, line: JoinedCall): boolean {
  const [earlier, later] = [call.facts, line.facts];
  const isSimultaneous = line.time === call.time;
  if (call.lineCount >= Math.max(maxLines(call), maxLines(line), isSimultaneous ? 2 : 1)) return false;
  if (isSimultaneous) return true;
  if (earlier.action === "blocked") return later.action === "blocked";
  if (earlier.action === "host-refused") return false;
  if (!isFault(later.status)) return earlier.action !== "guided";
  if (isFault(earlier.status)) return hasSameOutcome(call, line);
  // Only the batch hook, which comes last, finds a fault in a call that was first seen as valid.
  return earlier.status === "unchecked" || later.action === "passed" || later.action === "guided";
}

/** The call that `line` belongs to, among the earlier `calls` with its id, which are listed oldest first. */
function findCall(calls: readonly JoinedCall[], line: JoinedCall): JoinedCall | undefined {
  const latest = calls.at(-1) as JoinedCall;
  // An import gives each call an id of its own, so it shares one with a hook's line only if it ran during that call.
  if (line.facts.isImported) return Math.abs(latest.time - line.time) < MAX_WAIT_MS ? latest : undefined;
  if (line.stage === NO_STAGE) return belongsWithoutStage(latest, line) ? latest : undefined;
  return findByStage(calls.slice(-MAX_CANDIDATES), line);
}

function merge(call: JoinedCall, line: JoinedCall): void {
  const [earlier, later] = [call.facts, line.facts];
  const [main, other] = STATUS_PRIORITY[later.status] > STATUS_PRIORITY[earlier.status] ? [line, call] : [call, line];
  const model = main.facts.model ?? other.facts.model;
  // The first line is nearest to the response, which may name the provider behind a router.
  const provider = earlier.provider ?? later.provider;
  const action = ACTIONS.indexOf(later.action) > ACTIONS.indexOf(earlier.action) ? later.action : earlier.action;
  const isUnchanged = model === main.facts.model && provider === main.facts.provider && action === main.facts.action;
  call.facts = isUnchanged ? main.facts : factsOf({ ...main.facts, model, provider, action });
  call.mainLine = main.mainLine;
  call.lastLine = line.lastLine;
  call.time = Math.max(call.time, line.time);
  call.stage = line.stage;
  // Two hooks record a block, and no line follows the second.
  call.lineCount = Math.max(call.lineCount + 1, earlier.action === "blocked" ? maxLines(line) : 0);
}

/** The same number for lines with one `session`, tool and call id. It is 0 for a line that has no call id. */
export const idOf = ({ tool, callId }: TelemetryRecord, session = ""): number =>
  callId === null ? 0 : Number(Bun.hash(`${session}${tool}\0${callId}`));

export class LineJoiner {
  readonly calls: JoinedCall[] = [];
  private readonly callsById = new Map<number, JoinedCall[]>();
  private lineCount = 0;

  /** Returns whether the line starts a new call. `id` is from `idOf`. */
  add(facts: CallFacts, time: number, id: number): boolean {
    const [stage, number] = [STAGES.indexOf(facts.stage as Stage), this.lineCount++];
    const line: JoinedCall = { facts, time, stage, lineCount: 1, mainLine: number, lastLine: number };
    const earlier = this.callsById.get(id);
    const call = earlier && findCall(earlier, line);
    if (call) {
      merge(call, line);
      return false;
    }
    if (earlier) earlier.push(line);
    else if (id !== 0) this.callsById.set(id, [line]);
    this.calls.push(line);
    return true;
  }
}

/**
 * The telemetry's lines, grouped by session. The lines of one call may lie far apart, so none can be counted until all
 * are read. To keep that small, each waits as three numbers: the index of its facts, its time, and a hash of its id.
 */
export class LinesBySession {
  readonly sessions = new Map<string, number[]>();
  private linesSinceCollection = 0;

  constructor(private readonly linesPerCollection: number) {}

  /** Gives the line's number within its session. */
  add(record: TelemetryRecord, time: number, isImported: boolean): number {
    this.collectGarbageAfter(1);
    const numbers = this.sessions.getOrInsertComputed(sessionKey(record), () => []);
    return numbers.push(factsOf(record, isImported).index, time, idOf(record)) / 3 - 1;
  }

  /** One session's calls, in the order that they were made. */
  callsOf(key: string): JoinedCall[] {
    const numbers = this.sessions.get(key) ?? [];
    this.collectGarbageAfter(numbers.length / 3);
    const joiner = new LineJoiner();
    for (let at = 0; at < numbers.length; at += 3)
      joiner.add(ALL_FACTS[numbers[at] as number] as CallFacts, numbers[at + 1] as number, numbers[at + 2] as number);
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
