// A mod that checks calls in the model's stream, before Claude Code validates them. Once its engine answers, it does
// all the work, and keeps the command hooks from loading.

import { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { ResidentEngine } from "../../entries/jsonl/resident-engine.ts";
import { repairStream } from "../../formats/relay.ts";
import { meansDisabled } from "../../state/config/environment.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { isRecord, tryParse, unlessRejected } from "../../util/values.ts";
import { modCodec } from "./codec.ts";
import { type Claude, HOOKS_PLUGIN, type HookAnswer, type On, type Stop, type ToolUse } from "./mod-api.ts";
import { startFromMod } from "./mod-process.ts";
import { askAboutCall, askAboutReply, contextOf, currentSession, type ModStep } from "./mod-step.ts";
import { sentArguments } from "./sent-input.ts";

const KEPT_IDS = 10_000;
const KEPT_AGENTS = 200;

/** Claude Code drops a call and its result from the history if an earlier turn used its id. */
const takenIds = new RecentMap<string, true>(KEPT_IDS);
/** Each agent's latest. */
const steps = new RecentMap<string | undefined, ModStep>(KEPT_AGENTS);
let resident: ResidentEngine | undefined;
const pending = new PendingDecisions("claude-code", { afterCall: async (request) => resident?.afterCall(request) });

async function engineOf($: Claude): Promise<ResidentEngine | undefined> {
  if (!resident && !meansDisabled(await $.env.get("TOOL_REPAIR_DISABLE")))
    resident ??= new ResidentEngine((onOutput, onEnd) => startFromMod($, onOutput, onEnd));
  return resident;
}

/** For a call that the stream did not show: one of a reply that was not streamed, or whose connection dropped. */
async function checkParsed($: Claude, call: ToolUse): Promise<ToolUse> {
  const { tool, tool_use_id, agentId, ...input } = call;
  const step = steps.get(agentId);
  const sent = sentArguments(input);
  // Claude Code refuses malformed text itself, and the start of it cannot be repaired.
  if (!step || sent?.lacks) return call;
  const text = sent?.arguments ?? JSON.stringify(input);
  const decision = await askAboutCall($, step, { tool, callId: tool_use_id, arguments: text });
  pending.set(currentSession(), tool_use_id, decision);
  const repaired = decision.action === "rewritten" ? tryParse(decision.arguments) : undefined;
  return isRecord(repaired) ? { ...repaired, tool, tool_use_id, ...(agentId && { agentId }) } : call;
}

/** Sends the model back if its reply stalled, or held a call that has not run. */
async function answerStop($: Claude, stop: Stop, answer: HookAnswer): Promise<HookAnswer> {
  const step = steps.get(stop.agent_id);
  steps.delete(stop.agent_id);
  // A streamed reply with no decision was refused, filtered or broken off.
  if (!step || (step.wasStreamed && !step.reply)) return answer;
  const content = stop.last_assistant_message ?? "";
  const { action, note } = step.reply ?? (await askAboutReply($, step, { content, shown: true }));
  return action === "blocked" ? { ...answer, block: [answer.block, note].filter(Boolean).join("\n\n") } : answer;
}

export function register(on: On): void {
  on("plugin.register", { name: HOOKS_PLUGIN }, async ($, plugin, next) => {
    const works = (await (await engineOf($))?.works()) ?? false;
    return next(works ? { ...plugin, provides: { ...plugin.provides, hooks: [] } } : plugin);
  });

  on("turn.step", async function* ($, event, next) {
    const engine = await engineOf($);
    if (!engine) return yield* next(event);
    const cwd = unlessRejected(() => (event.agentId ? "." : $.session.cwd()));
    const step: ModStep = { ...event, engine, cwd, replyId: crypto.randomUUID() };
    steps.set(event.agentId, step);
    const chunks = repairStream(next(event), modCodec(), {
      takenIds,
      model: event.model,
      onError: (...error) => void unlessRejected(async () => engine.reportError(await contextOf($, step), ...error)),
      beforeCall: (call) => askAboutCall($, step, call),
      onReply: (reply) => askAboutReply($, step, reply),
      onCall(callId, decision) {
        takenIds.set(callId, true);
        pending.set(currentSession(), callId, decision);
      },
    });
    for await (const chunk of chunks) {
      step.wasStreamed ||= chunk.kind === "text";
      yield chunk;
    }
  });

  on("tool.call", async ($, call, next) => {
    if (next.origin.plugin !== "engine") return next(call);
    const [session, callId] = [currentSession(), call.tool_use_id];
    const run = pending.get(session, callId) ? call : await checkParsed($, call);
    if (pending.get(session, callId)?.action === "blocked")
      return { deny: (await pending.finish(session, callId, "", true)) as string };
    const result = await next(run);
    const isDenied = result.deny !== undefined;
    const note = await pending.finish(session, callId, result.deny ?? result.text, isDenied || result.isError === true);
    return note === undefined || isDenied ? result : { ...result, context: [...(result.context ?? []), note] };
  });

  // A call to a tool that does not exist never gets as far as `tool.call`.
  on("session.append", { door: "tool-result", message: { content: { is_error: true } } }, async (_$, row, next) => {
    const content = row.message.content.map(async (result) => {
      const note = await pending.finish(currentSession(), result.tool_use_id ?? "", result.content, true);
      return note && typeof result.content === "string"
        ? { ...result, content: `${result.content}\n\n${note}` }
        : result;
    });
    return next({ ...row, message: { ...row.message, content: await Promise.all(content) } });
  });

  on("classic.Stop", async ($, stop, next) => answerStop($, stop, await next(stop)));
  on("classic.SubagentStop", async ($, stop, next) => answerStop($, stop, await next(stop)));
}
