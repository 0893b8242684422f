import { withFate } from "../../engine/messages.ts";
import { isFault } from "../../engine/types.ts";
import { identityOf } from "../../session/checked-call.ts";
import { guidanceOn, noteOnSuccess, wasBlockedByUs } from "../../session/notes.ts";
import { assistBlocks, problemsLeft } from "../../session/problems.ts";
import type { RememberedCall } from "../../session/session-folder.ts";
import type { Action, Stage } from "../../telemetry/record.ts";
import type { Answer } from "./answer.ts";
import { type CheckedHookCall, type HookContext, memoryFor } from "./context.ts";

/** Claude Code cuts a hook's output at 10,000 characters, and a cut call would be copied as it stands. */
const MAX_CONTEXT = 9000;
/** Only PostToolUseFailure says outright that a call failed. */
const ERROR_START = /^(?:<tool_use_error>|Error\b|MCP error)/;

export function wasRefused(response: unknown, { dialect }: HookContext): boolean {
  return typeof response === "string" && dialect.isRefusal(response);
}

/** What to tell the model of a call that went on with a fault, or with something suspect. */
async function noteOn(
  checked: CheckedHookCall,
  context: HookContext,
  isRepairApplied: boolean,
): Promise<string | undefined> {
  const { call, outcome, validatedByHost } = checked;
  const { dialect, event, settings } = context;
  const refused = wasRefused(call.response, context);
  const toleratedByHost = validatedByHost && !refused && event === "PostToolBatch";
  if (outcome.message === undefined || settings.mode === "observe" || toleratedByHost) return undefined;

  const failed = refused || event === "PostToolUseFailure" || ERROR_START.test(String(call.response));
  if (outcome.status === "unchecked") {
    const isDue = settings.mode === "assist" ? failed : refused || !dialect.hearsNotesBeforeCall;
    return isDue ? outcome.message : undefined;
  }
  const memory = await memoryFor(call, context);
  const left = problemsLeft(outcome, isRepairApplied);
  // A call that should have been blocked can get this far, where the hook did not see its arguments in time.
  const needsGuidance =
    settings.mode === "assist"
      ? !failed && !isRepairApplied && assistBlocks(left) > 0 && memory.count("blocked", identityOf(checked)) === 0
      : isFault(outcome.status);
  if (!failed && !needsGuidance) return noteOnSuccess(checked, left, memory);
  const guidance = guidanceOn(checked, memory) ?? "";
  if (refused) return withFate(guidance, "stopped");
  return needsGuidance && !isRepairApplied ? withFate(guidance, "unrepaired") : guidance;
}

interface Review extends RememberedCall {
  note?: string | undefined;
  /** Whether a later event must not say or record the call afresh. */
  isSettled: boolean;
}

async function review(checked: CheckedHookCall, context: HookContext, stage: Stage): Promise<Review> {
  const { call, outcome } = checked;
  const { session, settings } = context;
  const earlier = session.folder?.take(call, stage);
  const recordAs = (action: Action): Review["record"] =>
    session.recorder.describe(checked, { action, stage }, settings);

  if (earlier?.record.action === "rewritten") {
    // This event may see the repaired input, but the record is of the call as it was sent.
    const record = { ...earlier.record, stage, time: new Date().toISOString() };
    const isMended = record.status === "repaired" || earlier.isAnswered;
    const note = isMended ? undefined : await noteOn(checked, context, true);
    if (stage === "batch") return { record, note: note ?? earlier.unsaid, isSettled: true };
    return { record, note, unsaid: earlier.unsaid, isAnswered: true, isSettled: true };
  }
  const hasFinding = outcome.status !== "valid" || outcome.message !== undefined;
  if (hasFinding && wasBlockedByUs(call.response)) return { record: recordAs("blocked"), isSettled: false };
  if (hasFinding && earlier && earlier.record.action !== "passed")
    return { record: recordAs(earlier.record.action), isSettled: true };

  const note = await noteOn(checked, context, false);
  const isGuided = note !== undefined && hasFinding && outcome.status !== "unchecked";
  const action = wasRefused(call.response, context) ? "host-refused" : isGuided ? "guided" : "passed";
  return { record: recordAs(action), note, isSettled: isGuided };
}

/** PostToolUse, PostToolUseFailure and PostToolBatch: a record of each call, and the notes that were not given yet. */
export async function afterCalls(calls: readonly CheckedHookCall[], context: HookContext): Promise<Answer> {
  const { session, settings, event } = context;
  const stage = event === "PostToolBatch" ? "batch" : "after";
  let said = "";
  for (const checked of calls) {
    const { note, isSettled, ...known } = await review(checked, context, stage);
    session.recorder.add(known.record, settings);
    if (isSettled && stage === "after") session.folder?.remember(checked.call, known);
    if (note && JSON.stringify(said + note).length < MAX_CONTEXT) said += said ? `\n\n${note}` : note;
  }
  return { context: said || undefined };
}
