// The plugin for Claude Code. It is a mod: a module that Claude Code loads from a plugin's folder, and runs without Node.
//
// - `turn.step` wraps the model's stream, so calls are repaired before Claude Code validates them, and permission rules
//   and the user's hooks see the call that will run. A mod is given no schemas, so the binary reads them from the
//   transcript.
// - `tool.call` denies a blocked call and adds notes to a result. A reply that is not streamed is hidden from the mod, so
//   its calls are checked only here. It is then too late to change a name, or to run a call that came as text.
// - The Stop events send the model a question or a nudge.
//
// Mods can be switched off, so `install` writes command hooks too. Once the binary has answered, the mod turns those off.
import { conversationTexts, PluginClient, type PluginTurn } from "../../entries/jsonl/plugin-client.ts";
import { ResidentEngine } from "../../entries/jsonl/resident-engine.ts";
import { repairStream } from "../../formats/relay.ts";
import type { ReplyDecision } from "../../session/decision.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { meansDisabled } from "../../state/config/environment.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { unlessRejected } from "../../util/values.ts";
import {
  type Claude,
  HOOKS_PLUGIN,
  type HookAnswer,
  modCodec,
  type On,
  type Step,
  type Stop,
  startFromMod,
  type ToolUse,
} from "./mod-api.ts";
import { sentArguments } from "./sent-input.ts";

const KEPT_IDS = 10_000;
const KEPT_AGENTS = 200;

/** One request to the model, and what came of its reply. */
interface StepState extends Step {
  /** A retry after a dropped connection arrives in the same step, and so has the same id. */
  replyId: string;
  /** Fetched while the model works. Claude Code does not tell a subagent's working folder, so that is given as `.`. */
  cwd: Promise<string | undefined>;
  /** Whether the stream showed any text. */
  wasStreamed?: boolean;
  /** The decision on a reply that had no call. */
  decision?: ReplyDecision;
}

let engine: ResidentEngine | undefined;
let client: PluginClient | undefined;
/** Claude Code drops a call and its result from the history if an earlier turn used its id, so it gets a new one. */
const takenIds = new RecentMap<string, true>(KEPT_IDS);
/** The latest step of each agent. The main agent has no id. */
const steps = new RecentMap<string | undefined, StepState>(KEPT_AGENTS);

// Each question to Claude Code costs milliseconds, so its answers are cached.
let turnOfSessionId: string | undefined;
let tools: OfferedTool[] = [];
let silencedSession: string | undefined;

/** Makes the engine and the client, unless the user has turned tool-repair off. */
async function connect($: Claude): Promise<void> {
  if (client || meansDisabled(await $.env.get("TOOL_REPAIR_DISABLE"))) return;
  engine ??= new ResidentEngine((onOutput, onEnd) => startFromMod($, onOutput, onEnd));
  client ??= new PluginClient(engine, "claude-code", undefined);
}

function turnOf($: Claude, { turnId, agentId, model, replyId, cwd }: StepState): PluginTurn {
  return {
    async context(calledTool) {
      // The user can start another session between two turns.
      if (client && turnOfSessionId !== turnId) [client.session, turnOfSessionId] = [await $.session.id(), turnId];
      // The cached list will do if the called tool is in it.
      if (!tools.some(({ name }) => name === calledTool)) tools = (await $.tool.list()).map(({ name }) => ({ name }));
      return { agent: agentId, model, tools, replyId, promptId: turnId, cwd: await cwd };
    },
    conversation: async () =>
      conversationTexts(await unlessRejected(() => $.session.messages({ as: "api", ...(agentId && { agentId }) }))),
    // Claude Code puts the plugin's name before the line.
    showNotice: ({ text }) => $.ui.log(text.replace(/^tool-repair /, "")),
  };
}

/**
 * Waits for a check. If the binary has answered by then, it tells any command hook of ours that still runs, such as
 * one from the user's settings, to leave this session to the mod.
 */
async function silencingHooks<Result>($: Claude, check: Promise<Result>): Promise<Result> {
  const result = await check;
  const session = client?.session;
  if (engine?.isReady && session !== undefined && session !== silencedSession) {
    await $.env.set("TOOL_REPAIR_MOD", session);
    silencedSession = session;
  }
  return result;
}

/** Checks a call that the stream did not show, because its reply was not streamed or the connection dropped. */
async function checkedToolUse($: Claude, call: ToolUse): Promise<ToolUse> {
  const { tool, tool_use_id, agentId, ...input } = call;
  const step = steps.get(agentId);
  const sent = sentArguments(input);
  // Claude Code keeps only the start of long malformed text. That cannot be repaired, and it refuses the call itself.
  if (!client || !step || sent?.lacks) return call;
  const parsed = { id: tool_use_id, tool, arguments: sent?.arguments ?? JSON.stringify(input) };
  const repaired = await silencingHooks($, client.checkParsedCall(turnOf($, step), parsed));
  return repaired ? { ...repaired, tool, tool_use_id, ...(agentId && { agentId }) } : call;
}

/** Makes the model go on if its reply stalled, or held a call as text that has not run. */
async function answerStop($: Claude, stop: Stop, answer: HookAnswer): Promise<HookAnswer> {
  const step = steps.get(stop.agent_id);
  steps.delete(stop.agent_id);
  // A streamed reply with no decision was refused, filtered or broken off.
  if (!client || !step || (step.wasStreamed && !step.decision)) return answer;
  const reply = { content: stop.last_assistant_message ?? "", shown: true };
  const { action, note } = step.decision ?? (await silencingHooks($, client.checkReply(turnOf($, step), reply)));
  return action === "blocked" ? { ...answer, block: [answer.block, note].filter(Boolean).join("\n\n") } : answer;
}

export function register(on: On): void {
  on("plugin.register", { name: HOOKS_PLUGIN }, async ($, plugin, next) => {
    await connect($);
    const works = await engine?.works();
    return next(works ? { ...plugin, provides: { ...plugin.provides, hooks: [] } } : plugin);
  });

  on("turn.step", async function* ($, event, next) {
    await connect($);
    if (!client) return yield* next(event);
    const cwd = unlessRejected(() => (event.agentId ? "." : $.session.cwd()));
    const step: StepState = { ...event, cwd, replyId: crypto.randomUUID() };
    steps.set(event.agentId, step);
    const callbacks = client.callbacksFor(turnOf($, step));
    const chunks = repairStream(next(event), modCodec(), {
      ...callbacks,
      takenIds,
      model: event.model,
      needsPlainIds: true,
      beforeCall: (call) => silencingHooks($, callbacks.beforeCall(call)),
      async onReply(reply) {
        step.decision = await silencingHooks($, callbacks.onReply(reply));
        return step.decision;
      },
      onCall(callId, decision) {
        takenIds.set(callId, true);
        callbacks.onCall(callId, decision);
      },
    });
    for await (const chunk of chunks) {
      step.wasStreamed ||= chunk.kind === "text";
      yield chunk;
    }
  });

  on("tool.call", async ($, call, next) => {
    // Other plugins can call tools too. Only the model's calls come from the "engine".
    if (!client || next.origin.plugin !== "engine") return next(call);
    const callId = call.tool_use_id;
    const toRun = client.decisionOn(callId) ? call : await checkedToolUse($, call);
    const reason = client.blockReason(callId);
    if (reason !== undefined) return { deny: (await client.reportResult(callId, "", true)) ?? reason };
    const result = await next(toRun);
    const isDenied = result.deny !== undefined;
    const failed = isDenied || result.isError === true;
    const note = await client.reportResult(callId, result.deny ?? result.text, failed);
    return note === undefined || isDenied ? result : { ...result, context: [...(result.context ?? []), note] };
  });

  // A call to a tool that does not exist never gets as far as `tool.call`, so its note is added as its error is stored.
  on("session.append", { door: "tool-result", message: { content: { is_error: true } } }, async (_$, row, next) => {
    const content = row.message.content.map(async (result) => {
      const note = await client?.reportResult(result.tool_use_id ?? "", result.content, true);
      return note && typeof result.content === "string"
        ? { ...result, content: `${result.content}\n\n${note}` }
        : result;
    });
    return next({ ...row, message: { ...row.message, content: await Promise.all(content) } });
  });

  on("classic.Stop", async ($, stop, next) => answerStop($, stop, await next(stop)));
  on("classic.SubagentStop", async ($, stop, next) => answerStop($, stop, await next(stop)));
}
