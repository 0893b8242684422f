// What is said and recorded once a call has its result.
import { isIgnored, policyFor, routeOf } from "../config/profiles.ts";
import { loopIn, steadyResult, withStep } from "../engine/rules/loop.ts";
import { isFault } from "../engine/types.ts";
import { type Action, STAGES, type Stage, type TelemetryRecord } from "../telemetry/record.ts";
import { own } from "../util/values.ts";
import { type CheckedCall, identityOf, type Origin } from "./checker.ts";
import { blocksDue, countBlock, problemsLeft } from "./decide.ts";
import { loopNote, noteOnFault, noteOnSuccess, wasBlockedByUs } from "./notes.ts";
import type { Ports, Recorder } from "./ports.ts";
import type { Store } from "./store.ts";
import { readThread, writeThread } from "./thread.ts";
import type { SeenCall, ToolResult, Turn } from "./turn.ts";

/** What to tell the model of a call that went on with a fault, or with something suspect. */
export async function noteOnResult(
  checked: CheckedCall,
  { failed, refused, tolerated }: Omit<ToolResult, "text">,
  isRepairApplied: boolean,
  turn: Turn,
  store: Store,
): Promise<string | undefined> {
  const { outcome, call } = checked;
  const { mode } = turn.settings;
  const isRepaired = isRepairApplied && outcome.status === "repaired" && !outcome.warnings;
  if (outcome.message === undefined || mode === "observe" || tolerated || isRepaired) return undefined;
  if (outcome.status === "unchecked")
    return (mode === "assist" ? failed : refused || !turn.abilities.canNoteBeforeCall) ? outcome.message : undefined;
  if (refused) return noteOnFault(checked, store, "stopped");
  // A call that should have been blocked can get this far, where a hook did not see its arguments in time.
  const slippedThrough =
    turn.stage !== undefined &&
    !isRepairApplied &&
    (mode === "assist"
      ? !failed && blocksDue(checked, turn, false) > 0 && (await countBlock(call, 1, turn, store)) === 0
      : isFault(outcome.status));
  if (slippedThrough || failed) return noteOnFault(checked, store, slippedThrough ? "unrepaired" : "failed");
  return store.forgets() ? undefined : noteOnSuccess(checked, problemsLeft(outcome, isRepairApplied), store);
}

/** What one hook tells the next of a faulty call. It holds no argument. */
interface Handover {
  record: TelemetryRecord;
  /** A note on its repair that the model has not been given yet. */
  unsaid?: string | undefined;
  /** Whether the note that depends on its result has been given. */
  isAnswered?: boolean;
}

const handoverKey = ({ tool, callId }: SeenCall): string => `call ${tool}\n${callId}`;

export function handOver(store: Store, call: SeenCall, handover: Handover): void {
  if (call.callId) store.write(handoverKey(call), handover);
}

/** Providers reuse ids, so what was handed over at this stage or later is another call's. */
export function takeOver(store: Store, call: SeenCall, stage: Stage): Handover | undefined {
  const handover = store.read<Handover>(handoverKey(call));
  if (!handover) return undefined;
  store.write(handoverKey(call), undefined);
  return STAGES.indexOf(handover.record.stage ?? stage) < STAGES.indexOf(stage) ? handover : undefined;
}

/** For a hook, which sees a call anew at each stage: records it, and gives the note that no earlier stage gave. */
export async function reviewSighting(
  checked: CheckedCall,
  result: ToolResult,
  turn: Turn & { stage: Stage },
  store: Store,
  recorder: Recorder,
): Promise<string | undefined> {
  const { call, outcome } = checked;
  const { stage, settings } = turn;
  const earlier = takeOver(store, call, stage);
  const hasFinding = outcome.status !== "valid" || outcome.message !== undefined;
  const isBlocked = wasBlockedByUs(result.text) && (hasFinding || earlier !== undefined);
  const isRewritten = earlier?.record.action === "rewritten";
  const isSettled = isRewritten || (hasFinding && earlier !== undefined && earlier.record.action !== "passed");
  const isAnswered =
    isBlocked || (isRewritten ? earlier.isAnswered || earlier.record.status === "repaired" : isSettled);
  const note = isAnswered ? undefined : await noteOnResult(checked, result, isRewritten, turn, store);
  const isGuided = note !== undefined && hasFinding && outcome.status !== "unchecked";
  const action: Action = isBlocked ? "blocked" : result.refused ? "host-refused" : isGuided ? "guided" : "passed";
  // This stage may see the repaired input, but the record is of the call as it was sent.
  const record =
    earlier && (isSettled || earlier.record.action === action)
      ? { ...earlier.record, stage, time: new Date().toISOString() }
      : recorder.describe(checked, { action, stage }, settings);
  recorder.add(record, settings);
  if (stage === "batch") return note ?? (isRewritten ? earlier.unsaid : undefined);
  if (!isBlocked && (isSettled || isGuided))
    handOver(store, call, { record, unsaid: earlier?.unsaid, isAnswered: true });
  return note;
}

export function isRepeat(digest: string, turn: Turn, store: Store): boolean {
  return readThread(store, turn).recent.some(([past]) => past === digest);
}

/** Adds a call that ran to its agent's thread. Gives the note if that makes a loop. */
export function followLoop(
  call: SeenCall,
  result: ToolResult,
  origin: Origin,
  turn: Turn,
  ports: Ports,
): string | undefined {
  const { store, host, recorder } = ports;
  const { settings } = turn;
  const before = readThread(store, turn);
  const digest = store.digest(identityOf(call));
  const last = before.recent.find(([past]) => past === digest);
  const hasProgressed = before.hasProgressed || !last;
  const { isSame, isTold } = (last && host?.onRepeat?.(call.tool, result)) ?? {};
  const counts = !call.lacks && !own(host?.builtIns ?? {}, call.tool)?.waits && !wasBlockedByUs(result.text);
  const steps = counts
    ? withStep(before, (isSame && last) || [digest, store.digest(steadyResult(result.text))])
    : before;
  const batch = turn.stage === "batch" ? (before.batch ?? 0) + 1 : 0;
  writeThread(store, turn, { ...before, ...steps, hasProgressed, ...(batch > 0 && { batch }) });

  const loop = counts && !isIgnored(settings, call.tool) ? loopIn(steps) : undefined;
  const route = routeOf(turn.provider, origin.model);
  if (!loop || policyFor(settings, call.tool, route).disabledRules.has("loop")) return undefined;
  const isNoted = settings.mode === "assist" && !isTold;
  recorder?.addEvent(
    { event: "loop", tool: call.tool, ...loop, action: isNoted ? "noted" : "passed" },
    origin,
    settings,
  );
  return isNoted ? loopNote(loop) : undefined;
}
