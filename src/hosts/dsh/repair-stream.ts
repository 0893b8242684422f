import { routeOf } from "../../config/profiles.ts";
import { type Config, checkConfig, type Mode, mergeSettings } from "../../config/settings.ts";
import { checkCall } from "../../engine/check-call.ts";
import { checkReply } from "../../engine/check-reply.ts";
import type { Outcome } from "../../engine/types.ts";
import { repairStream } from "../../protocols/stream/relay.ts";
import { toolboxOf } from "../../repair-tool-call.ts";
import { ALL_POWERS, decide, decideReplyAction } from "../../session/decide.ts";
import type { CallDecision } from "../../session/decision.ts";
import { ProcessMemory } from "../../session/memory.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { ChunkCodec, offeredTools, type StreamChunk, type StreamedCall, type StreamTool } from "./codec.ts";
import { BUILT_INS } from "./tools.ts";

/** DSH's own request options fit as they are. */
export interface StreamOptions {
  tools?: readonly StreamTool[] | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  /** Says among which calls the `assist` mode looks for a repeat. */
  sessionId?: string | undefined;
  config?: Config | undefined;
  /** Called before each call's `block-end`. Deny a `rejected` call, with `outcome.message` as the reason. */
  onOutcome?: ((outcome: Outcome, call: StreamedCall) => void) | undefined;
}

const KEPT_SESSIONS = 100;
const memories = new RecentMap<string | undefined, ProcessMemory>(KEPT_SESSIONS);

/** The caller denies what is `rejected`, so outside `observe` that status must mean just that the call is blocked. */
function outcomeToHand(outcome: Outcome, { action, note, arguments: text }: CallDecision, mode: Mode): Outcome {
  if (action === "blocked")
    return { ...outcome, status: "rejected", arguments: text, repairs: [], message: note ?? "" };
  if (outcome.status !== "rejected" || mode === "observe") return outcome;
  return action === "rewritten"
    ? { ...outcome, ...outcome.partial, status: "repaired" }
    : { ...outcome, status: "unchecked" };
}

/**
 * Repairs the tool calls in a DSH `llm/stream`, in this process and with no I/O. A rejected call keeps the text that
 * the model sent, so that one which an adapter has closed off cannot pass for whole.
 */
export function repairToolCallStream<Chunk extends StreamChunk>(
  stream: AsyncIterable<Chunk>,
  options: StreamOptions = {},
): AsyncGenerator<Chunk> {
  const settings = mergeSettings({ mode: "rewrite" }, checkConfig(options.config ?? {}));
  const { mode } = settings;
  const model = routeOf(options.provider, options.model);
  const toolbox = toolboxOf({ tools: offeredTools(options.tools), model }, settings, BUILT_INS);
  const memory = memories.get(options.sessionId) ?? new ProcessMemory();
  memories.set(options.sessionId, memory);
  const reports = new Map<CallDecision, { outcome: Outcome; sent: Omit<StreamedCall, "id"> }>();
  const blocked = new Set<string>();

  return repairStream(stream, new ChunkCodec((callId) => blocked.has(callId)), {
    async decideCall(call) {
      const outcome = checkCall(call, toolbox);
      const decision = decide({ call, outcome, validators: toolbox.validatorsOf(call.tool) }, mode, ALL_POWERS, memory);
      const sent = { name: call.tool, arguments: call.arguments };
      reports.set(decision, { outcome: outcomeToHand(outcome, decision, mode), sent });
      return decision;
    },
    async decideReply(reply) {
      const outcome = checkReply(reply, toolbox);
      const calls = outcome.calls.map(({ repairs, ...call }) => {
        const decision: CallDecision = { action: "rewritten", ...call };
        const sent = { name: call.tool, arguments: call.arguments };
        reports.set(decision, { outcome: { status: "repaired", repairs, ...call }, sent });
        return decision;
      });
      return { action: decideReplyAction(outcome, mode, ALL_POWERS, () => 0), calls, content: outcome.content };
    },
    onCall(id, decision) {
      if (decision.action === "blocked") blocked.add(id);
      const report = reports.get(decision);
      if (report) options.onOutcome?.(report.outcome, { id, ...report.sent });
    },
  }) as AsyncGenerator<Chunk>;
}
