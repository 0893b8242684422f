// What follows from a call's result: a note on its fault, and its place in a loop.

import { loopIn, steadyResult, withStep } from "../engine/rules/loop.ts";
import type { Call } from "../engine/types.ts";
import { isFault } from "../engine/types.ts";
import { isIgnored, policyFor, routeOf } from "../state/config/profiles.ts";
import { own } from "../util/values.ts";
import { type CheckedCall, identityOf, type Origin } from "./checker.ts";
import { blocksDue, countBlock, problemsLeft } from "./decide.ts";
import { loopNote, noteOnFault, noteOnSuccess, wasBlockedByUs } from "./notes.ts";
import type { Ports, Recorder } from "./ports.ts";
import type { Store } from "./store.ts";
import { readThread, writeThread } from "./thread.ts";
import type { ToolResult, Turn } from "./turn.ts";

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

export function isRepeat(digest: string, turn: Turn, store: Store): boolean {
  return readThread(store, turn).recent.some(([past]) => past === digest);
}

/** Adds a call that ran to its agent's thread. Gives the note if that makes a loop. */
export function followLoop(
  call: Call,
  result: ToolResult,
  origin: Origin,
  turn: Turn,
  ports: Pick<Ports, "store" | "host"> & { recorder?: Pick<Recorder, "addEvent"> | undefined },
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
