// Turns a hook's payload into one of the session's entries, and the decision into the hook's answer.

import type { CheckedCall } from "../../session/checker.ts";
import type { Decision } from "../../session/decision.ts";
import type { Session } from "../../session/session.ts";
import type { ToolResult, Turn } from "../../session/turn.ts";
import { isIgnored } from "../../state/config/profiles.ts";
import type { Settings } from "../../state/config/settings.ts";
import { contentText, textOf } from "../../util/values.ts";
import type { HookCall, HookDialect } from "./dialect.ts";
import type { HookInput } from "./payload.ts";

/** Claude Code cuts a hook's output at 10,000 characters, and a cut call would be copied as it stands. */
const MAX_CONTEXT = 9000;
/** Only PostToolUseFailure says outright that a call failed. */
const ERROR_START = /^(?:<tool_use_error>|Error\b|MCP error)/;

export interface HookRun extends HookInput {
  dialect: HookDialect;
  settings: Settings;
  session: Session;
}

/** There is no way to say `allow` here: that would skip the user's permission prompt. */
function printAnswer(
  { action, note, notice }: Decision,
  { event, reply, dialect, payload }: HookRun,
  input?: string,
): string | undefined {
  // A payload that was typed by hand has no session, and nobody to notify.
  const systemMessage = dialect.showsNotices && payload.session_id !== undefined ? notice : undefined;
  if (note === undefined && input === undefined && systemMessage === undefined) return undefined;
  if (reply !== undefined) return JSON.stringify({ decision: note && "block", reason: note, systemMessage });
  const said =
    action === "blocked" ? { permissionDecision: "deny", permissionDecisionReason: note } : { additionalContext: note };
  const fields = JSON.stringify({ hookEventName: event, ...said });
  // The input is placed as it is, so that its numbers keep their digits.
  const output = input === undefined ? fields : `${fields.slice(0, -1)},"updatedInput":${input}}`;
  return `{"hookSpecificOutput":${output}${systemMessage === undefined ? "" : `,"systemMessage":${JSON.stringify(systemMessage)}`}}`;
}

async function turnOf({ dialect, payload, settings, event, reply }: HookRun): Promise<Turn> {
  return {
    settings,
    abilities: {
      canRewrite: dialect.canRewrite && reply === undefined,
      canRewriteText: false,
      canBlock: true,
      canAsk: true,
      canNoteBeforeCall: dialect.hearsNotesBeforeCall,
      reportsResults: true,
    },
    stage: event === "PreToolUse" ? "before" : event === "PostToolBatch" ? "batch" : "after",
    agent: textOf(payload.agent_id),
    promptId: textOf(payload.prompt_id ?? payload.turn_id),
    cwd: textOf(payload.cwd),
    [dialect.labelsModel ? "modelIfUnlogged" : "model"]: textOf(payload.model),
    logPaths: await dialect.logPaths(payload),
    hasSeenResult: async (callId) => (await dialect.hasSeenResult?.(callId, payload).catch(() => true)) ?? true,
    loggedBlocks: async (call) => (await dialect.timesBlocked?.(call, payload).catch(() => 1)) ?? 1,
  };
}

async function sightingOf(
  sent: HookCall,
  common: Turn,
  run: HookRun,
): Promise<{ call: HookCall; turn: Turn; result: ToolResult }> {
  const { dialect, payload, event } = run;
  const call = (await dialect.restore?.(sent, payload, event)) ?? sent;
  const isValidated = dialect.validatesItself?.(call.tool, payload) ?? false;
  const text = contentText(call.response);
  const refused = dialect.isRefusal(text);
  const isBatch = common.stage === "batch";
  // Only the batch shows the input as the model sent it; other events show it after the host's own changes.
  // A log need not list every tool, so only the host's own refusal shows that a name is wrong.
  const turn: Turn = { ...common, skipSchema: isValidated && !isBatch, knownTools: refused ? "logged" : undefined };
  const failed = refused || event === "PostToolUseFailure" || ERROR_START.test(text);
  const isDuplicate = isBatch !== (dialect.followsBatches === true);
  return { call, turn, result: { text, failed, refused, tolerated: isValidated && isBatch && !refused, isDuplicate } };
}

/** Gives the JSON text for stdout, if there is anything to say, and the calls that it rests on. */
export async function runHook(run: HookRun): Promise<{ answer: string | undefined; calls: CheckedCall[] }> {
  const { reply, session, dialect, settings } = run;
  const common = await turnOf(run);
  if (reply !== undefined) {
    const decision =
      dialect.hearsStop && (await session.onReply({ content: reply }, { ...common, knownTools: "logged" }));
    return { answer: decision ? printAnswer(decision, run) : undefined, calls: [] };
  }
  const calls: CheckedCall[] = [];
  let said = "";
  for (const sent of run.calls) {
    const { call, turn, result } = await sightingOf(sent, common, run);
    const isShown = !isIgnored(settings, call.tool);
    if (turn.stage === "before") {
      const decision = await session.beforeCall(call, turn);
      const input = decision.action === "rewritten" ? decision.arguments : undefined;
      return { answer: printAnswer(decision, run, input), calls: isShown ? [decision.checked] : [] };
    }
    const { note, checked } = await session.afterCall({ call, turn }, result);
    if (checked && isShown) calls.push(checked);
    if (note && JSON.stringify(said + note).length < MAX_CONTEXT) said += said ? `\n\n${note}` : note;
  }
  return { answer: printAnswer({ action: "passed", note: said || undefined }, run), calls };
}
