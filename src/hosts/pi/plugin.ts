// A pi extension. It replaces each finished reply before pi validates its calls or asks other extensions about them.

import { engine, isDisabled } from "../../entries/jsonl/client.ts";
import { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { hasNoContent, instructionsIn, isInstruction, NO_REPLY } from "../../formats/format.ts";
import { Relay } from "../../formats/relay.ts";
import { formatByTools } from "../../formats/request.ts";
import type { ReplyLimits } from "../../session/turn.ts";
import { contentText, dig, isRecord, listOf } from "../../util/values.ts";
import { type AssistantMessage, messageCodec, SentCalls } from "./codec.ts";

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

/** pi leaves an empty reply out of a request, and strict providers refuse our note straight after a result or a prompt. */
function fillInReplies(messages: readonly Message[]): void {
  for (const [at, message] of messages.entries())
    if (message.role === "assistant" && dig(messages[at + 1], "customType") === SENDER && hasNoContent(message.content))
      message.content = [...message.content.filter(({ type }) => type !== "text"), { type: "text", text: NO_REPLY }];
}

/** The output of a `!` command, and a summary, are not a message's `content`. */
function historyOf(messages: readonly Message[]): string[] {
  return messages.flatMap((each) =>
    each.role === "assistant" || isInstruction(each) ? [] : contentText(dig(each, "output") ?? each),
  );
}

function limitsOf(request: unknown): ReplyLimits | undefined {
  if (!isRecord(request)) return undefined;
  // Of the messages, only the last can matter: it may be a prefill.
  const [messages, input] = [listOf(request.messages).slice(-1), listOf(request.input).slice(-1)];
  return formatByTools(request)?.read({ ...request, messages, input }).limits;
}

function countCalls(messages: readonly Message[]): number {
  return messages.filter(({ role }) => role === "toolResult").length;
}

function tellPerson(ctx: Context, notice: string | undefined): void {
  if (notice === undefined) return;
  if (ctx.hasUI) ctx.ui.notify(notice, "info");
  else process.stderr.write(`${notice}\n`);
}

export default function toolRepair(pi: Pi): void {
  if (isDisabled()) return;
  const pending = new PendingDecisions("pi", engine);
  let sent = new SentCalls();
  let [promptId, replyId] = [crypto.randomUUID(), crypto.randomUUID()];
  let messages: Message[] = [];
  let limits: ReplyLimits | undefined;

  async function repaired(message: AssistantMessage, ctx: Context): Promise<AssistantMessage | undefined> {
    const active = new Set(pi.getActiveTools());
    const tools = pi
      .getAllTools()
      .flatMap(({ name, parameters }) => (active.has(name) ? { name, schema: parameters } : []));
    const session = ctx.sessionManager.getSessionId();
    const context = {
      ...limits,
      ...sent.served(),
      host: "pi",
      session,
      provider: message.provider,
      model: message.model,
      servedModel: message.responseModel,
      cwd: ctx.cwd,
      tools,
      promptId,
      replyId,
    };
    const relay = new Relay(messageCodec(sent), {
      model: `${message.model}/${message.responseModel}`,
      // pi lets a provider use an id again.
      takenIds: { size: countCalls(messages), has: () => false },
      onError: (...error) => engine.reportError(context, ...error),
      beforeCall: (call) => engine.beforeCall({ ...context, ...call }),
      async onReply(reply) {
        const instructions = instructionsIn(messages, ctx.getSystemPrompt());
        const decision = await engine.onReply({ ...context, ...reply, history: historyOf(messages), instructions });
        if (ctx.signal?.aborted) return decision;
        if (decision.action === "blocked" && decision.note)
          pi.sendMessage({ customType: SENDER, content: decision.note, display: false }, { deliverAs: "steer" });
        tellPerson(ctx, decision.notice);
        return decision;
      },
      onCall(callId, decision) {
        pending.set(session, callId, decision);
        tellPerson(ctx, decision.notice);
      },
    });
    return (await relay.push(message))[0];
  }

  /** pi's own refusal comes before `tool_call`, so the reason for a block is put in here too. */
  async function withNote(result: ResultMessage, ctx: Context): Promise<ResultMessage | undefined> {
    const session = ctx.sessionManager.getSessionId();
    const decision = pending.get(session, result.toolCallId);
    const text = await pending.finish(session, result.toolCallId, result.content, result.isError);
    if (text === undefined) return undefined;
    return { ...result, content: [...(decision?.action === "blocked" ? [] : result.content), { type: "text", text }] };
  }

  // pi also loads extensions for commands that start no session.
  pi.on("session_start", () => engine.start());
  pi.on("turn_start", () => {
    sent = new SentCalls();
  });

  pi.on("context", (event) => {
    fillInReplies(event.messages);
    messages = event.messages;
  });

  pi.on("before_provider_request", ({ payload }) => {
    limits = limitsOf(payload);
  });

  pi.on("provider_stream_event", ({ api, data }) => {
    if (api === "openai-completions") sent.addChatEvent(data);
  });

  pi.on("message_update", ({ assistantMessageEvent: { type, contentIndex, delta } }) => {
    if (type === "toolcall_delta") sent.addDelta(contentIndex, delta);
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") return { message: await repaired(message, ctx) };
    // A request that is tried again follows no new message.
    replyId = crypto.randomUUID();
    if (message.role === "user") promptId = replyId;
    return message.role === "toolResult" ? { message: await withNote(message, ctx) } : undefined;
  });

  pi.on("tool_call", ({ toolCallId }, ctx) => {
    const decision = pending.get(ctx.sessionManager.getSessionId(), toolCallId);
    return decision?.action === "blocked" ? { block: true, reason: decision.note } : undefined;
  });
}
