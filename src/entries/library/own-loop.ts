// `createSession`, for a program that runs its own agent loop. It takes calls, replies and results in our shape or as
// an API gave them.

import { freshCallId } from "../../engine/families/index.ts";
import { PREFIX } from "../../engine/notes/wording.ts";
import { findCopies } from "../../engine/rules/copies.ts";
import { type Call, mayBeCutByLimit, type Reply } from "../../engine/types.ts";
import type { CheckedDecision } from "../../session/checker.ts";
import type { Turn } from "../../session/turn.ts";
import { readTools } from "../../state/schemas/tool-lists.ts";
import { contentText, dig, isRecord, listOf, textOf, tryParse } from "../../util/values.ts";
import { memorySession, reportCall, reportReply, turnOf } from "./memory-session.ts";
import { asText } from "./repair-tool-call.ts";
import type { GivenReply, RepairSession, RequestOptions, SessionCallDecision, SessionOptions } from "./types.ts";

function readCall(given: unknown): Call {
  const outer = isRecord(given) ? given : {};
  const call = [outer.function, outer.custom].find(isRecord) ?? outer;
  const tool = call.tool ?? call.name;
  if (typeof tool !== "string")
    throw new TypeError("a call must be {tool, arguments}, or one of OpenAI's or Anthropic's");
  const text = asText(call.arguments ?? call.input ?? call.args ?? "");
  const id = textOf(outer.call_id) ?? textOf(outer.id);
  return { tool, arguments: text ?? "", id, ...(text === undefined && { lacks: "withheld" }) };
}

/** `hasOtherContent`: the reply holds more than text and reasoning, such as a refusal or an image, and is to be left alone. */
function readReply(given: GivenReply): Reply & { calls: Call[]; hasOtherContent: boolean } {
  if (!isRecord(given) || !["content", "calls", "tool_calls", "reasoning", "role"].some((key) => key in given))
    throw new TypeError(
      "a reply must be {content, calls?, reasoning?, cutOff?}, or a message of OpenAI's or Anthropic's",
    );
  const { content, calls = given.tool_calls, stop_reason: reason } = given;
  const blocks = Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }];
  const blocksOf = (type: string): unknown[] => blocks.filter((block) => dig(block, "type") === type);
  const joined = (type: string): string =>
    blocksOf(type)
      .map((block) => contentText(dig(block, type)))
      .join("");
  const hasOtherBlock = blocks.some((block) => !/^text$|thinking$/.test(String(dig(block, "type"))));
  return {
    content: joined("text"),
    reasoning: textOf(given.reasoning ?? given.reasoning_content ?? given.thinking ?? joined("thinking")),
    cutOff: given.cutOff === true || reason === "max_tokens",
    calls: (calls ? listOf(calls) : blocksOf("tool_use")).map(readCall),
    hasOtherContent: hasOtherBlock || Boolean(given.refusal ?? given.audio) || reason === "refusal",
  };
}

/** A tool's result as a model is usually shown it. */
function resultText(result: unknown): string {
  return result instanceof Error ? String(result) : (asText(result) ?? String(result));
}

/** Starts a conversation's session, in memory. Throws for invalid `config` or `tools`. */
export function createSession(options: SessionOptions): RepairSession {
  const session = memorySession();
  const base = turnOf(options);
  if (!readTools(options.tools)) throw new TypeError('"tools" is missing: list every tool that the model is offered');
  const history: string[] = [];
  const counts = { prompts: 0, replies: 0, calls: 0 };

  function turnFor({ tools = options.tools, ...limits }: RequestOptions, replyId?: string | number): Turn {
    const { allowedTools, singleCall, structuredOutput, prefilled } = limits;
    return {
      ...base,
      ids: { prompt: `${counts.prompts}`, reply: `${counts.prompts} ${counts.replies} ${replyId}` },
      tools: { ...base.tools, offered: readTools(tools), runBy: "own-loop" },
      limits: { allowedTools, singleCall, structuredOutput, prefilled },
      history: () => ({ messages: history, instructions: options.instructions ?? [] }),
    };
  }

  function publish(decision: CheckedDecision, sentId?: string): SessionCallDecision {
    const { action, tool, arguments: text, note, notice, ticket } = decision;
    const id = sentId ?? freshCallId(options.model, tool, counts.calls);
    counts.calls++;
    reportCall(options, id, decision);
    const input = text === "" ? {} : tryParse(text);
    return { action, id, tool, arguments: text, input: isRecord(input) ? input : undefined, note, notice, ticket };
  }

  async function decideCalls(calls: Call[], hitLimit: boolean | undefined, turn: Turn): Promise<SessionCallDecision[]> {
    const decisions: SessionCallDecision[] = [];
    const usedIds = new Set<string | undefined>();
    const copies = findCopies(calls, hitLimit === true);
    for (const [at, call] of calls.entries()) {
      const cutOff = hitLimit && mayBeCutByLimit(call.arguments, at === calls.length - 1);
      const id = usedIds.has(call.id) ? undefined : call.id;
      usedIds.add(id);
      decisions.push(publish(await session.beforeCall({ ...call, cutOff, copy: copies[at] }, turn), id));
    }
    return decisions;
  }

  return {
    onUserMessage(message) {
      const text = contentText(message);
      // Our own notes are not prompts. Counting them would reset the limit on retries.
      if (text.startsWith(PREFIX)) return;
      history.push(text);
      counts.prompts++;
    },

    async onReply(given, request = {}) {
      const { calls: sent, hasOtherContent, ...reply } = readReply(given);
      counts.replies++;
      const turn = turnFor(request);
      const { content, reasoning } = reply;
      if (sent.length > 0 || hasOtherContent) {
        const calls = await decideCalls(sent, reply.cutOff, turn);
        const action = calls.some((call) => call.action === "rewritten") ? "rewritten" : "passed";
        return { action, content, reasoning, calls };
      }
      const decision = await session.onReply(reply, turn);
      reportReply(options, decision);
      const { outcome: _outcome, calls, ...decided } = decision;
      return { reasoning, ...decided, calls: calls.map((call) => publish(call)) };
    },

    async beforeCall(given, reply = {}) {
      const { replyId, cutOff, tools } = { ...given, ...reply };
      const call = readCall(given);
      return publish(await session.beforeCall({ ...call, cutOff }, turnFor({ tools }, replyId)), call.id);
    },

    async afterCall(call, result, { failed = result instanceof Error || dig(result, "isError") === true } = {}) {
      if (call.action === "blocked") return { text: call.note ?? "", note: call.note };
      const text = resultText(result);
      history.push(text);
      const finished = call.ticket ? { ticket: call.ticket } : { call: readCall(call), turn: turnFor({}) };
      const { note } = await session.afterCall(finished, { text, failed });
      return { text: note ? `${text}\n\n${note}` : text, note };
    },
  };
}
