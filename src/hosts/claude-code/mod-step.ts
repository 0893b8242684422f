import type { SentCall } from "../../engine/check-call.ts";
import type { SentReply } from "../../engine/check-reply.ts";
import type { RequestContext } from "../../protocols/jsonl/messages.ts";
import type { ResidentEngine } from "../../protocols/jsonl/resident-engine.ts";
import type { CallDecision, Decision, ReplyDecision } from "../../session/decision.ts";
import type { Claude, Step } from "./mod-api.ts";

let guardedSession: string | undefined;

async function contextOf($: Claude, { agentId: agent, model }: Step): Promise<RequestContext> {
  const [session, listed] = await Promise.all([$.session.id(), $.tool.list()]);
  return { host: "claude-code", session, agent, model, tools: listed.map(({ name }) => ({ name })) };
}

/** One request to the model, and the questions about its reply. */
export interface ModStep {
  engine: ResidentEngine;
  context: Promise<RequestContext>;
  /** The decision on a reply that had no call. */
  reply?: ReplyDecision;
}

export function startStep($: Claude, step: Step, engine: ResidentEngine): ModStep {
  // Asked for while the model thinks, so that a call need not wait for it.
  const context = contextOf($, step);
  context.catch(() => {});
  return { engine, context };
}

/** Shows the notice. Once the engine has answered, it also tells the command hooks to stand down. */
async function announce($: Claude, { engine, context }: ModStep, { notice }: Pick<Decision, "notice">): Promise<void> {
  // Claude Code puts the plugin's name before the line.
  if (notice) $.ui.log(notice.replace(/^tool-repair /, ""));
  const { session } = await context;
  if (!engine.isReady || session === undefined || session === guardedSession) return;
  await $.env.set("TOOL_REPAIR_MOD", session);
  guardedSession = session;
}

export async function askAboutCall(
  $: Claude,
  step: ModStep,
  call: SentCall & { callId: string },
): Promise<CallDecision> {
  const decision = await step.engine.decideCall({ ...(await step.context), ...call });
  await announce($, step, decision);
  return decision;
}

export async function askAboutReply(
  $: Claude,
  step: ModStep,
  reply: SentReply & { shown?: boolean },
): Promise<ReplyDecision> {
  step.reply = await step.engine.decideReply({ ...(await step.context), ...reply });
  for (const decision of [step.reply, ...step.reply.calls]) await announce($, step, decision);
  return step.reply;
}
