import { isIgnored } from "../../config/profiles.ts";
import type { Turn } from "../../session/turn.ts";
import { textOf } from "../../util/values.ts";
import { afterCalls, wasRefused } from "./after-call.ts";
import { type Answer, printAnswer } from "./answer.ts";
import { beforeCall } from "./before-call.ts";
import type { CheckedHookCall, HookContext } from "./context.ts";
import type { HookCall } from "./dialect.ts";

async function turnOf({ dialect, payload, settings }: HookContext): Promise<Turn> {
  const model = { [dialect.labelsModel ? "modelIfUnlogged" : "model"]: textOf(payload.model) };
  return { settings, agent: textOf(payload.agent_id), logPaths: await dialect.logPaths(payload), ...model };
}

async function checkHookCall(sent: HookCall, turn: Turn, context: HookContext): Promise<CheckedHookCall> {
  const { dialect, payload, event, session } = context;
  const call = (await dialect.restore?.(sent, payload, event)) ?? sent;
  const validatedByHost = dialect.validatesItself?.(call.tool, payload) ?? false;
  const checked = await session.checker.checkCall(call, {
    ...turn,
    // Only the batch shows the input as the model sent it; other events show it after the host's own changes.
    skipSchema: validatedByHost && event !== "PostToolBatch",
    // A log need not list every tool, so only the host's own refusal shows that a name is wrong.
    knownTools: wasRefused(call.response, context) ? "logged" : undefined,
  });
  return { ...checked, call, validatedByHost };
}

async function answerStop(content: string, turn: Turn, { session, dialect }: HookContext): Promise<Answer> {
  if (!dialect.hearsStop) return {};
  const powers = { canRewrite: false, canRewriteText: false, canBlock: true };
  return { goOn: (await session.decideReply({ content }, { ...turn, knownTools: "logged" }, powers)).note };
}

/** Gives the JSON text for stdout, if there is anything to say, and the calls that it rests on. */
export async function runHook(context: HookContext): Promise<{ answer: string | undefined; calls: CheckedHookCall[] }> {
  const { event, reply, settings, session } = context;
  const turn = await turnOf(context);
  if (reply !== undefined) return { answer: printAnswer(event, await answerStop(reply, turn, context)), calls: [] };

  const calls: CheckedHookCall[] = [];
  for (const call of context.calls)
    if (!isIgnored(settings, call.tool)) calls.push(await checkHookCall(call, turn, context));
  session.forgetAsking(turn);
  const [first] = calls;
  if (!first) return { answer: undefined, calls };
  const answer = event === "PreToolUse" ? await beforeCall(first, context) : await afterCalls(calls, context);
  return { answer: printAnswer(event, answer), calls };
}
