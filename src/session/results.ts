// What follows from a call's result: a note on the call's fault, and its place in a loop.

import { loopNote, wordNote } from "../engine/notes/wording.ts";
import { type CallAndResult, loopIn, withCall, withoutTimings } from "../engine/rules/loop.ts";
import { type Call, identityOf } from "../engine/types.ts";
import { isIgnored, policyFor, routeOf } from "../state/config/profiles.ts";
import type { Settings } from "../state/config/settings.ts";
import type { Claims } from "../state/store.ts";
import type { ModelSource, Recorder } from "../state/telemetry/recorder.ts";
import { own } from "../util/values.ts";
import type { CheckedCall } from "./checker.ts";
import { problemsLeft } from "./decide.ts";
import { rulesOf } from "./modes.ts";
import { noteOnFault, noteOnSuccess, wasBlockedByUs } from "./notes.ts";
import { readThread, writeThread } from "./thread.ts";
import type { Ports, ToolResult, TurnContext } from "./turn.ts";

/**
 * Why the model is told about a call that we did not block.
 * - `suspect`: the call has no schema, and something in it looks wrong.
 * - `stopped`: it has a fault, and the host refused it.
 * - `failed`, `succeeded`: it has a fault, and the tool ran.
 * - `unrepaired`: it ran as it was sent, although it should have been blocked.
 */
export type ResultReason = "suspect" | "stopped" | "failed" | "succeeded" | "unrepaired";

export function reasonForNote(
  { outcome }: CheckedCall,
  { failed, tolerated }: Omit<ToolResult, "text">,
  isRepairApplied: boolean,
  settings: Settings,
): ResultReason | undefined {
  const { givesNotes, notesSuspects } = rulesOf(settings);
  const isFullyRepaired = isRepairApplied && outcome.status === "repaired" && !outcome.warnings;
  if (!outcome.note || !givesNotes || tolerated || isFullyRepaired) return undefined;
  if (outcome.status === "unchecked") return failed || notesSuspects === "always" ? "suspect" : undefined;
  return failed ? "failed" : "succeeded";
}

export function noteOnResult(
  checked: CheckedCall,
  reason: ResultReason | undefined,
  isRepairApplied: boolean,
  store: Claims,
): string | undefined {
  if (reason === "suspect") return checked.outcome.note && wordNote(checked.outcome.note);
  if (reason === "succeeded") return noteOnSuccess(checked, problemsLeft(checked.outcome, isRepairApplied), store);
  return reason && noteOnFault(checked, store, reason);
}

/** Adds a note to a call's result. Returns false if there is no way to show it to the model. */
export type AddNote = (note: string) => Promise<boolean>;

/** Adds a call that ran to its agent's thread. Returns the note if that makes a loop. */
export async function followLoop(
  call: Call,
  result: ToolResult,
  source: ModelSource,
  { settings, ids, origin }: TurnContext,
  ports: Pick<Ports, "store" | "host"> & { recorder?: Pick<Recorder, "addEvent"> | undefined },
  addNote: AddNote = async () => true,
): Promise<string | undefined> {
  const { store, host, recorder } = ports;
  const before = readThread(store, ids);
  const digest = store.digest(identityOf(call));
  const last = before.recent.find(([past]) => past === digest);
  const counts = !call.lacks && !own(host?.builtIns ?? {}, call.tool)?.waits && !wasBlockedByUs(result.text);
  const hashed = (): CallAndResult =>
    last && host?.meansUnchanged?.(result) ? last : [digest, store.digest(withoutTimings(result.text))];
  const steps = counts ? withCall(before, hashed()) : before;
  writeThread(store, ids, { ...before, ...steps, hasProgressed: before.hasProgressed || !last });

  const loop = counts && !isIgnored(settings, call.tool) ? loopIn(steps) : undefined;
  const route = routeOf(origin.provider, source.model);
  if (!loop || policyFor(settings, call.tool, route).disabledRules.has("loop")) return undefined;
  const isDue = rulesOf(settings).assists && !host?.warnsOfLoop?.(loop, call.tool, result);
  const isNoted = isDue && (await addNote(loopNote(loop)));
  const action = isNoted ? "noted" : "passed";
  recorder?.addEvent({ event: "loop", tool: call.tool, ...loop, action }, source, settings);
  return isNoted ? loopNote(loop) : undefined;
}
