import type { Call, Reply } from "../../engine/types.ts";
import type { RequestContext } from "../../entries/jsonl/messages.ts";
import type { ResidentEngine } from "../../entries/jsonl/resident-engine.ts";
import { instructionsIn, isInstruction } from "../../formats/format.ts";
import type { CallDecision, Decision, ReplyDecision } from "../../session/decision.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { contentText, dig, unlessRejected } from "../../util/values.ts";
import type { Claude, Step } from "./mod-api.ts";

/** One request to the model, and the questions about its reply. */
export interface ModStep extends Step {
  engine: ResidentEngine;
  /** A retry after a dropped connection arrives in the same step, and so has the same. */
  replyId: string;
  /** Asked for while the model works. A subagent may have a folder of its own, which is not told, so it gets `.`. */
  cwd: Promise<string | undefined>;
  /** Whether the stream showed any of its text. */
  wasStreamed?: boolean;
  /** The decision on a reply that had no call. */
  reply?: ReplyDecision;
}

// Each question to Claude Code costs milliseconds, so its answers are kept for as long as they can be trusted.
let latest: { turnId: string; session: string } | undefined;
let tools: OfferedTool[] = [];
let guardedSession: string | undefined;

export const currentSession = (): string | undefined => latest?.session;

/** The tools are listed anew unless `called` is among those that were there before. */
export async function contextOf($: Claude, step: ModStep, called?: string): Promise<RequestContext> {
  const { turnId, agentId: agent, model, replyId } = step;
  if (latest?.turnId !== turnId) latest = { turnId, session: await $.session.id() };
  const { session } = latest;
  if (!tools.some(({ name }) => name === called)) tools = (await $.tool.list()).map(({ name }) => ({ name }));
  return { host: "claude-code", session, agent, model, tools, replyId, promptId: turnId, cwd: await step.cwd };
}

/** Shows the notice. Once the engine has answered, it also silences any command hook of ours that still runs. */
async function announce($: Claude, { engine }: ModStep, { notice }: Pick<Decision, "notice">): Promise<void> {
  // Claude Code puts the plugin's name before the line.
  if (notice) $.ui.log(notice.replace(/^tool-repair /, ""));
  const session = latest?.session;
  if (!engine.isReady || session === undefined || session === guardedSession) return;
  await $.env.set("TOOL_REPAIR_MOD", session);
  guardedSession = session;
}

export async function askAboutCall($: Claude, step: ModStep, call: Call & { callId: string }): Promise<CallDecision> {
  const decision = await step.engine.beforeCall({ ...(await contextOf($, step, call.tool)), ...call });
  await announce($, step, decision);
  return decision;
}

export async function askAboutReply(
  $: Claude,
  step: ModStep,
  reply: Reply & { shown?: boolean },
): Promise<ReplyDecision> {
  const messages = await unlessRejected(() =>
    $.session.messages({ as: "api", ...(step.agentId && { agentId: step.agentId }) }),
  );
  const history = Array.isArray(messages)
    ? messages.filter((each) => dig(each, "role") !== "assistant" && !isInstruction(each)).map(contentText)
    : undefined;
  step.reply = await step.engine.onReply({
    ...(await contextOf($, step)),
    ...reply,
    history,
    instructions: instructionsIn(messages),
  });
  for (const decision of [step.reply, ...step.reply.calls]) await announce($, step, decision);
  return step.reply;
}
