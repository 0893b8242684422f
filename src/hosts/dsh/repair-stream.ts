// The library's `repairToolCallStream`, for users who write a DSH plugin of their own.

import { withMessage } from "../../engine/notes/wording.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import type { PublicOutcome } from "../../engine/types.ts";
import { conversationTexts } from "../../entries/jsonl/plugin-client.ts";
import type { ToolDefinition } from "../../entries/library/repair-tool-call.ts";
import { repairStream } from "../../formats/relay.ts";
import type { CheckedDecision } from "../../session/checker.ts";
import { rulesOf } from "../../session/modes.ts";
import { Session } from "../../session/session.ts";
import { FULL_DELIVERY, type Turn } from "../../session/turn.ts";
import { type Config, checkConfig, type Mode, mergeSettings } from "../../state/config/settings.ts";
import { readTools } from "../../state/schemas/tool-lists.ts";
import { MemoryStore } from "../../state/store.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { ChunkCodec, contextOf } from "./codec.ts";
import { BUILT_INS } from "./tools.ts";

/** A chunk of DSH's `llm/stream`. Those that say nothing of text, calls or the finish pass as they are. */
export interface StreamChunk {
  type: string;
}

/** A call in the shape that DSH gives it, with the raw text that the model sent. */
export interface StreamedCall {
  id: string;
  name: string;
  arguments: string;
}

export interface StreamTool {
  name: string;
  parameters: object;
}

/** DSH's own request options fit as they are. */
export interface StreamOptions {
  tools?: readonly (StreamTool | ToolDefinition)[] | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  /** The `assist` mode looks for repeated calls within one session. */
  sessionId?: string | undefined;
  /** The conversation so far. Without it, a call that the model only echoes cannot be told from its own. */
  messages?: readonly object[] | undefined;
  /** The system prompt. A call that only repeats an example in it stays text. */
  system?: string | undefined;
  config?: Config | undefined;
  /**
   * Called before each call's `block-end`. Deny a `rejected` call, with `outcome.message` as the reason. With
   * `confirm`, the call was recovered from after prose. A stream cannot ask the model, so such a call is recovered only
   * if it just reads local files.
   */
  onOutcome?: ((outcome: PublicOutcome & { confirm?: true }, call: StreamedCall) => void) | undefined;
}

const KEPT_SESSIONS = 100;
const sessions = new RecentMap<string | undefined, Session>(KEPT_SESSIONS);
const host = { name: "dsh", catalog: "dsh", builtIns: BUILT_INS };
const delivery = { ...FULL_DELIVERY, canAsk: () => false, reportsResults: false };

/** The caller denies what is `rejected`, so outside `observe` that status must mean just that the call is blocked. */
function outcomeForCaller({ action, note, arguments: text, checked }: CheckedDecision, mode: Mode): PublicOutcome {
  const outcome = withMessage(checked.outcome);
  if (action === "blocked")
    return { ...outcome, status: "rejected", arguments: text, repairs: [], message: note ?? "" };
  if (outcome.status !== "rejected" || rulesOf({ mode }).blocks === "none") return outcome;
  return action === "rewritten"
    ? { ...outcome, ...outcome.partial, status: "repaired" }
    : { ...outcome, status: "unchecked" };
}

/**
 * Repairs the tool calls in a DSH `llm/stream`, in this process and with no I/O. A rejected call keeps the text that
 * the model sent, so that a cut-off call does not look complete after an adapter has closed its JSON.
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
      const { history: messages = [], instructions = [] } = conversationTexts(request.messages, request.system);
      return { messages, instructions };
    },
    delivery,
  };
  const blocked = new Set<string>();
  let confirm: true | undefined;

  return repairStream<StreamChunk>(stream, new ChunkCodec((callId) => blocked.has(callId)), {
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
        { ...outcomeForCaller(decision, settings.mode), ...(confirm && { confirm }) },
        { id, name, arguments: text },
      );
    },
  }) as AsyncGenerator<Chunk>;
}
