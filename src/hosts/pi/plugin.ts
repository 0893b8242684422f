// The plugin for pi, which calls it an extension.
//
// - `message_end` replaces each finished reply, before pi validates its calls or asks other extensions about them. So a
//   call that came as text is on screen until the reply ends. The same event adds notes to a result.
// - `tool_call` denies a blocked call.
// - A question or a nudge goes to the model as a hidden steering message.
//
// pi validates every call itself, so one that we leave to its tool may still be refused. It runs no call of a reply that
// hit the token limit. The calls that a `codemode` script makes are in no reply, and are not checked.
import { engine, isDisabled } from "../../entries/jsonl/node-client.ts";
import { conversationTexts, PluginClient } from "../../entries/jsonl/plugin-client.ts";
import { hasNoContent, NO_REPLY } from "../../formats/fields.ts";
import { Relay } from "../../formats/relay.ts";
import { formatByTools } from "../../formats/request.ts";
import type { OfferedTool, ReplyLimits } from "../../session/turn.ts";
import { dig, isRecord, listOf } from "../../util/values.ts";
import { type AssistantMessage, MessageCodec } from "./codec.ts";

interface ResultMessage {
  role: "toolResult";
  toolCallId: string;
  content: object[];
  isError: boolean;
}

type Message = AssistantMessage | ResultMessage | { role: "user" | "custom" | "bashExecution"; customType?: string };

interface Events {
  session_start: unknown;
  turn_start: unknown;
  context: { messages: Message[] };
  before_provider_request: { payload: unknown };
  provider_stream_event: { api: string; data: unknown };
  message_update: { assistantMessageEvent: { type: string; contentIndex: number; delta: string } };
  message_end: { message: Message };
  tool_call: { toolCallId: string };
}

interface Context {
  cwd: string;
  signal: AbortSignal | undefined;
  hasUI: boolean;
  getSystemPrompt(): string;
  ui: { notify(text: string, level: "info"): void };
  sessionManager: { getSessionId(): string };
}

interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown): void;
  getAllTools(): { name: string; parameters: unknown }[];
  getActiveTools(): string[];
  sendMessage(
    message: { customType: string; content: string; display: boolean },
    options: { deliverAs: "steer" },
  ): void;
}

const SENDER = "tool-repair";

/**
 * Gives text to each empty reply that we answered with a note. pi would leave the reply out of the request, and strict
 * providers refuse our note if it comes straight after a tool's result or the user's prompt.
 */
function fillInEmptyReplies(messages: readonly Message[]): void {
  for (const [at, message] of messages.entries())
    if (message.role === "assistant" && dig(messages[at + 1], "customType") === SENDER && hasNoContent(message.content))
      message.content = [...message.content.filter(({ type }) => type !== "text"), { type: "text", text: NO_REPLY }];
}

function limitsOf(request: unknown): ReplyLimits | undefined {
  if (!isRecord(request)) return undefined;
  // Of the messages, only the last can matter: it may be a prefill.
  const [messages, input] = [listOf(request.messages).slice(-1), listOf(request.input).slice(-1)];
  return formatByTools(request)?.read({ ...request, messages, input }).limits;
}

/** What the plugin has learned about the request whose reply comes next. */
interface TurnState {
  /** Changes with each message of the user. */
  promptId: string;
  /** Changes with each message that is not the model's, so a request that pi tries again keeps its id. */
  replyId: string;
  messages: Message[];
  limits?: ReplyLimits | undefined;
  codec: MessageCodec;
}

const clientFor = (ctx: Context): PluginClient => new PluginClient(engine, "pi", ctx.sessionManager.getSessionId());

function activeTools(pi: Pi): OfferedTool[] {
  const active = new Set(pi.getActiveTools());
  return pi.getAllTools().flatMap(({ name, parameters }) => (active.has(name) ? { name, schema: parameters } : []));
}

async function checkedMessage(
  pi: Pi,
  { promptId, replyId, messages, limits, codec }: TurnState,
  message: AssistantMessage,
  ctx: Context,
): Promise<AssistantMessage | undefined> {
  const { provider, model, responseModel: servedModel } = message;
  const origin = { ...codec.chat.served?.(), provider, model, servedModel };
  const context = { ...limits, ...origin, cwd: ctx.cwd, tools: activeTools(pi), promptId, replyId };
  const callbacks = clientFor(ctx).callbacksFor({
    context: () => context,
    // A `!` command of the user's has its text in `output`, and not in `content`.
    conversation: () =>
      conversationTexts(
        messages.map((each) => dig(each, "output") ?? each),
        ctx.getSystemPrompt(),
      ),
    showNotice({ text, callId }) {
      if (ctx.signal?.aborted && callId === undefined) return;
      if (ctx.hasUI) ctx.ui.notify(text, "info");
      else process.stderr.write(`${text}\n`);
    },
    sendToModel(content) {
      if (!ctx.signal?.aborted) pi.sendMessage({ customType: SENDER, content, display: false }, { deliverAs: "steer" });
    },
  });
  const relay = new Relay(codec, {
    ...callbacks,
    model: `${model}/${servedModel}`,
    // pi copes with an id that the provider reuses, so the relay needs only the number of earlier calls.
    takenIds: { size: messages.filter(({ role }) => role === "toolResult").length, has: () => false },
  });
  return (await relay.push(message))[0];
}

/** pi may refuse a blocked call by itself before `tool_call` fires, so a block's reason replaces the result here too. */
async function resultWithNote(result: ResultMessage, ctx: Context): Promise<ResultMessage | undefined> {
  const client = clientFor(ctx);
  const wasBlocked = client.blockReason(result.toolCallId) !== undefined;
  const text = await client.reportResult(result.toolCallId, result.content, result.isError);
  if (text === undefined) return undefined;
  return { ...result, content: [...(wasBlocked ? [] : result.content), { type: "text", text }] };
}

export default function toolRepair(pi: Pi): void {
  if (isDisabled()) return;
  const turn: TurnState = {
    promptId: crypto.randomUUID(),
    replyId: crypto.randomUUID(),
    messages: [],
    codec: new MessageCodec(),
  };

  // Not any sooner, because pi also loads extensions for commands that start no session.
  pi.on("session_start", () => engine.start());

  pi.on("turn_start", () => {
    turn.codec = new MessageCodec();
  });

  pi.on("context", ({ messages }) => {
    fillInEmptyReplies(messages);
    turn.messages = messages;
  });

  // A `tool_choice` that a later extension sets is not seen.
  pi.on("before_provider_request", ({ payload }) => {
    turn.limits = limitsOf(payload);
  });

  pi.on("provider_stream_event", ({ api, data }) => {
    if (api === "openai-completions") turn.codec.addChatEvent(data);
  });

  pi.on("message_update", ({ assistantMessageEvent: { type, contentIndex, delta } }) => {
    if (type === "toolcall_delta") turn.codec.addDelta(contentIndex, delta);
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") return { message: await checkedMessage(pi, turn, message, ctx) };
    turn.replyId = crypto.randomUUID();
    if (message.role === "user") turn.promptId = turn.replyId;
    return message.role === "toolResult" ? { message: await resultWithNote(message, ctx) } : undefined;
  });

  pi.on("tool_call", ({ toolCallId }, ctx) => {
    const reason = clientFor(ctx).blockReason(toolCallId);
    return reason === undefined ? undefined : { block: true, reason };
  });
}
