import { compileOnce } from "../../engine/schema/compile.ts";
import type { Outcome } from "../../engine/types.ts";
import type { ToolDefinition } from "../../entries/library/repair-tool-call.ts";
import { repairStream } from "../../formats/relay.ts";
import { type CheckedDecision, Session } from "../../session/session.ts";
import { FULL_DELIVERY, type Turn } from "../../session/turn.ts";
import { type Config, checkConfig, type Mode, mergeSettings } from "../../state/config/settings.ts";
import { readTools } from "../../state/schemas/tool-lists.ts";
import { MemoryStore } from "../../state/store.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { ChunkCodec, contextOf, conversationOf } from "./codec.ts";
import type { StreamChunk, StreamedCall, StreamRequest, StreamTool } from "./stream-types.ts";
import { BUILT_INS } from "./tools.ts";

/** DSH's own request options fit as they are. */
export interface StreamOptions extends Omit<StreamRequest, "tools"> {
  tools?: readonly (StreamTool | ToolDefinition)[] | undefined;
  config?: Config | undefined;
  /**
   * Called before each call's `block-end`. Deny a `rejected` call, with `outcome.message` as the reason. With
   * `confirm`, the call was recovered from after prose. Only calls that read local files are, since a stream cannot ask.
   */
  onOutcome?: ((outcome: Outcome & { confirm?: true }, call: StreamedCall) => void) | undefined;
}

const KEPT_SESSIONS = 100;
const sessions = new RecentMap<string | undefined, Session>(KEPT_SESSIONS);
const host = { name: "dsh", catalog: "dsh", builtIns: BUILT_INS };
const delivery = { ...FULL_DELIVERY, canAsk: () => false, reportsResults: false };

/** The caller denies what is `rejected`, so outside `observe` that status must mean just that the call is blocked. */
function outcomeToHand({ action, note, arguments: text, checked: { outcome } }: CheckedDecision, mode: Mode): Outcome {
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
  const { tools, config, onOutcome, ...request } = options;
  const { sessionId, model } = request;
  const settings = mergeSettings({ mode: "rewrite" }, checkConfig(config ?? {}));
  const session =
    sessions.get(sessionId) ?? new Session({ host, validatorsFor: compileOnce, store: new MemoryStore() });
  sessions.set(sessionId, session);
  const { provider, prefilled, promptId, replyId } = contextOf(request);
  const turn: Turn = {
    settings,
    origin: { provider, model },
    ids: { prompt: promptId, reply: replyId },
    tools: { offered: readTools(tools) },
    limits: { prefilled },
    history() {
      const { history: messages = [], instructions = [] } = conversationOf(request);
      return { messages, instructions };
    },
    delivery,
  };
  const blocked = new Set<string>();
  let confirm: true | undefined;

  return repairStream(stream, new ChunkCodec((callId) => blocked.has(callId)), {
    model,
    beforeCall: (call) => session.beforeCall(call, turn),
    async onReply(reply) {
      const decision = await session.onReply(reply, turn);
      confirm = decision.outcome.confirm;
      return decision;
    },
    onCall(id, decision: CheckedDecision) {
      if (decision.action === "blocked") blocked.add(id);
      const { tool: name, arguments: text } = decision.checked.call;
      onOutcome?.(
        { ...outcomeToHand(decision, settings.mode), ...(confirm && { confirm }) },
        { id, name, arguments: text },
      );
    },
  }) as AsyncGenerator<Chunk>;
}
