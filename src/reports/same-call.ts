// Some providers give many calls one id, such as `Bash:0`, so lines with the same id need not tell of the same call.
import { isFault } from "../engine/types.ts";
import { STAGES } from "../telemetry/record.ts";
import type { RecordedCall } from "./call.ts";

/** One line, or all the lines of a call so far. Its time and stage are those of the last. */
export interface JoinedLines extends RecordedCall {
  /** Calls are numbered in the order of their first lines. */
  number: number;
  /** An index into `STAGES`, or `NO_STAGE`. */
  stage: number;
  lines: number;
}

const NO_STAGE = -1;
const BEFORE = STAGES.indexOf("before");
const AFTER = STAGES.indexOf("after");

/** Calls that never reach a later stage would otherwise wait for ever, and make each search longer. */
export const MAX_WAITING_CALLS = 64;
const MAX_WAIT_MS = 3_600_000;

function isAlike({ traits: a }: RecordedCall, { traits: b }: RecordedCall): boolean {
  return a.status === b.status && `${a.rules}` === `${b.rules}` && `${a.paths}` === `${b.paths}`;
}

/** The lines of one call can differ: a later stage may see it repaired, coerced by the host, or not at all. */
function canGoOn(call: JoinedLines, line: JoinedLines): boolean {
  const isValid = line.traits.status === "valid";
  if (call.action === "blocked") return line.action === "blocked" || (line.stage > AFTER && !isValid);
  return !(call.stage === BEFORE && call.action !== "rewritten" && isFault(call.traits.status) && isValid);
}

function byStage(calls: readonly JoinedLines[], line: JoinedLines): JoinedLines | undefined {
  const isRecent = (call: JoinedLines): boolean => calls.length === 1 || line.time - call.time < MAX_WAIT_MS;
  const waiting = calls.filter(
    (call) => call.stage !== NO_STAGE && call.stage < line.stage && isRecent(call) && canGoOn(call, line),
  );
  return waiting.find((call) => isAlike(call, line)) ?? waiting[0];
}

/** The most lines that the first release wrote for one call. A plugin wrote one, and so did each hook. */
function mostLines({ traits: { host, status } }: RecordedCall): number {
  if (host === "claude-code") return isFault(status) ? 4 : 3;
  return host === "dsh" && isFault(status) ? 2 : 1;
}

/** A block was recorded by two hooks, so the second of them leaves no room for another line. */
export function linesAfter(call: JoinedLines, line: JoinedLines): number {
  return call.action === "blocked" ? Math.max(mostLines(line), call.lines + 1) : call.lines + 1;
}

/** For lines without a stage. They are one call's unless they are too many or contradict each other. */
function withoutStage(call: JoinedLines, line: JoinedLines): boolean {
  const isSimultaneous = line.time === call.time;
  if (call.lines >= Math.max(mostLines(call), mostLines(line), isSimultaneous ? 2 : 1)) return false;
  if (isSimultaneous) return true;
  if (call.action === "blocked") return line.action === "blocked";
  if (call.action === "host-refused") return false;
  if (!isFault(line.traits.status)) return call.action !== "guided";
  if (isFault(call.traits.status)) return isAlike(call, line);
  // Only the batch, which comes last, finds a fault in a call that was first seen as valid.
  return call.traits.status === "unchecked" || line.action === "passed" || line.action === "guided";
}

/** The call that `line` tells more of, among the earlier `calls` with its id, the oldest first. */
export function findCall(
  calls: readonly JoinedLines[],
  line: JoinedLines,
  isImported: boolean,
): JoinedLines | undefined {
  const latest = calls.at(-1) as JoinedLines;
  // An import gives each call an id of its own, so it shares one with a hook's line only if it ran during that call.
  if (isImported) return Math.abs(latest.time - line.time) < MAX_WAIT_MS ? latest : undefined;
  if (line.stage === NO_STAGE) return withoutStage(latest, line) ? latest : undefined;
  return byStage(calls, line);
}
