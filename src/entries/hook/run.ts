// Makes a turn from a hook's payload, asks the session, and writes its decision as the hook's answer.

import { familiesOf } from "../../engine/families/index.ts";
import { ruleNamed } from "../../engine/rules/index.ts";
import type { RuleName } from "../../engine/types.ts";
import type { CheckedCall } from "../../session/checker.ts";
import type { Decision } from "../../session/decision.ts";
import type { AddNote } from "../../session/thread.ts";
import type { Tools, Turn } from "../../session/turn.ts";
import { isIgnored } from "../../state/config/profiles.ts";
import type { Settings } from "../../state/config/settings.ts";
import { contentText, textOf } from "../../util/values.ts";
import type { HookCall, HookDialect, HookInput } from "./payload.ts";
import type { HookSession } from "./stages.ts";

/** Claude Code cuts a hook's output at 10,000 characters, and the model would copy a call that is cut as it stands. */
const MAX_CONTEXT = 9000;
/** Only PostToolUseFailure says outright that a call failed. In other events the result's text has to show it. */
const ERROR_START = /^(?:<tool_use_error>|Error\b|MCP error)/;

export interface HookRun extends HookInput {
  dialect: HookDialect;
  settings: Settings;
  session: HookSession;
  logPaths: string[];
}

/** There is no way to say `allow` here: that would skip the user's permission prompt. */
function answerText(
  { action, note, notice }: Decision,
  { event, isStop, dialect, payload }: HookRun,
  input?: string,
): string | undefined {
  // A payload that was typed by hand has no session, and nobody to notify.
  const systemMessage = dialect.showsNotices && payload.session_id !== undefined ? notice : undefined;
  if (note === undefined && input === undefined && systemMessage === undefined) return undefined;
  if (isStop) return JSON.stringify({ decision: note && "block", reason: note, systemMessage });
  const said =
    action === "blocked" ? { permissionDecision: "deny", permissionDecisionReason: note } : { additionalContext: note };
  const fields = JSON.stringify({ hookEventName: event, ...said });
  // The input is inserted as text, so that its numbers keep every digit.
  const output = input === undefined ? fields : `${fields.slice(0, -1)},"updatedInput":${input}}`;
  return `{"hookSpecificOutput":${output}${systemMessage === undefined ? "" : `,"systemMessage":${JSON.stringify(systemMessage)}`}}`;
}

/**
 * A hook can hand back only an object, and cannot add a call. It changes no text in a call, because the user's other
 * guard hooks check the original.
 */
function fitsInAnswer(rules: readonly RuleName[], repaired = ""): boolean {
  return repaired.startsWith("{") && !rules.some((rule) => ruleNamed(rule).editsText);
}

/** With `suggestsNames`, a tool's name that the host's log does not know gets a "did you mean". */
function turnOf(run: HookRun, { suggestsNames = false, isValidated = false }): Turn {
  const { dialect, payload, settings, session, logPaths } = run;
  const model = textOf(payload.model);
  const lookUp: Tools["lookUp"] = async (called) => {
    const catalog = await session.lookup.read(logPaths, called);
    const namesToSuggest = suggestsNames ? catalog.loggedNames() : undefined;
    return { ...catalog, model: catalog.model ?? model, namesToSuggest };
  };
  return {
    settings,
    origin: { model: dialect.labelsModel ? undefined : model },
    ids: { agent: textOf(payload.agent_id), prompt: textOf(payload.prompt_id ?? payload.turn_id) },
    // A hook runs on the same machine as the tools, so absolute paths are followed even if the payload names no folder.
    cwd: textOf(payload.cwd) ?? ".",
    tools: { lookUp, isValidated },
    limits: {},
    history: () => session.historyIn(logPaths),
    delivery: {
      canApply: (rules, repaired) => dialect.canRewrite === true && fitsInAnswer(rules, repaired),
      canBlock: () => true,
      // Questions and nudges that cannot be counted would never end.
      canAsk: () => session.remembers(),
      reportsResults: true,
    },
  };
}

/** Whether the host would send our note as a user message, which the model's server refuses straight after a result. */
async function refusesNoteAfterResult({ dialect, payload, session, logPaths }: HookRun): Promise<boolean> {
  if (!dialect.modelOf) return false;
  const model = (await dialect.modelOf(payload)) ?? (await session.lookup.read(logPaths)).model;
  return familiesOf(model).some(({ refusesUserAfterTool }) => refusesUserAfterTool);
}

async function answerReply(run: HookRun): Promise<string | undefined> {
  const { session, dialect, payload } = run;
  const reply = await dialect.replyOf?.(payload);
  if (!reply) return undefined;
  // A host may leave a reply with no text out of the conversation, and our note would then follow the last result.
  if (reply.content.trim() === "" && (await refusesNoteAfterResult(run))) return undefined;
  const decision = await session.atStop(reply, turnOf(run, { suggestsNames: true }));
  // A hook that remembers nothing never nudges, so it must not say that it has given up.
  return decision.notice && !session.remembers() ? undefined : answerText(decision, run);
}

/** What a hook has to say, and the calls that it checked. */
interface HookOutput {
  /** The JSON text for stdout, if there is anything to say. */
  answer: string | undefined;
  calls: CheckedCall[];
}

async function answerCall(run: HookRun): Promise<HookOutput> {
  const { dialect, payload, event, session } = run;
  const sent = run.calls[0] as HookCall;
  const call = (await dialect.restore?.(sent, payload, event)) ?? sent;
  const isValidated = dialect.validatesItself?.(call.tool, payload);
  const decision = await session.beforeRun(call, turnOf(run, { isValidated }));
  const input = decision.action === "rewritten" ? decision.arguments : undefined;
  return { answer: answerText(decision, run, input), calls: [decision.checked] };
}

async function answerResults(run: HookRun): Promise<HookOutput> {
  const { dialect, payload, event, session } = run;
  const isBatch = event === "PostToolBatch";
  const calls: CheckedCall[] = [];
  let notes = "";
  /** Set where the notes must go into the call's result. Such a host reports one call at a time. */
  let resultText: string | undefined;
  for (const sent of run.calls) {
    const call = (await dialect.restore?.(sent, payload, event)) ?? sent;
    const text = contentText(call.response);
    const refused = dialect.isRefusal?.(text) ?? false;
    const failed = refused || event === "PostToolUseFailure" || ERROR_START.test(text);
    // Only the batch shows the input as the model sent it. Other events show it after the host's own changes.
    const isValidated = dialect.validatesItself?.(call.tool, payload) ?? false;
    const result = { text, failed, refused, tolerated: isValidated && isBatch && !refused, isStatusCertain: !isBatch };
    // A log need not list every tool, so only the host's own refusal shows that a name is wrong.
    const turn = turnOf(run, { suggestsNames: refused, isValidated: isValidated && !isBatch });

    let separator = notes && "\n\n";
    const addNote: AddNote = async (note) => {
      if (await refusesNoteAfterResult(run)) {
        // A note inside a result marks that as an error, so a call that succeeded goes without its note.
        if (!failed) return false;
        resultText = text;
      } else if (JSON.stringify(notes + note).length >= MAX_CONTEXT) return false;
      notes += separator + note;
      separator = "\n";
      return true;
    };
    calls.push(await session.afterRun(call, result, isBatch ? "batch" : "after", turn, addNote));
  }
  if (resultText === undefined)
    return { answer: answerText({ action: "passed", note: notes || undefined }, run), calls };
  return { answer: JSON.stringify({ decision: "block", reason: `${resultText}\n\n${notes}` }), calls };
}

export async function runHook(run: HookRun): Promise<HookOutput> {
  if (run.isStop) return { answer: await answerReply(run), calls: [] };
  const { answer, calls } = await (run.event === "PreToolUse" ? answerCall : answerResults)(run);
  return { answer, calls: calls.filter(({ call }) => !isIgnored(run.settings, call.tool)) };
}
