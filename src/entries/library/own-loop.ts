// The session for a program that has its own loop.
import { mayBeCutByLimit } from "../../engine/cut-off.ts";
import { freshCallId } from "../../engine/families/index.ts";
import { PREFIX } from "../../engine/fates.ts";
import type { Call } from "../../engine/types.ts";
import type { CheckedDecision } from "../../session/session.ts";
import type { Turn } from "../../session/turn.ts";
import { readTools } from "../../state/schemas/tool-lists.ts";
import { contentText, dig, isRecord, tryParse } from "../../util/values.ts";
import { memorySession, reportCall, reportReply, turnOf } from "./memory-session.ts";
import { readCall, readReply, resultText } from "./messages.ts";
import type { RepairSession, RequestOptions, SessionCallDecision, SessionOptions } from "./types.ts";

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

  function handOut(decision: CheckedDecision, sentId?: string): SessionCallDecision {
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
    for (const [at, call] of calls.entries()) {
      const cutOff = hitLimit && mayBeCutByLimit(call.arguments, at === calls.length - 1);
      const id = usedIds.has(call.id) ? undefined : call.id;
      usedIds.add(id);
      decisions.push(handOut(await session.beforeCall({ ...call, cutOff }, turn), id));
    }
    return decisions;
  }

  return {
    onUserMessage(message) {
      const text = contentText(message);
      // A caller that reports all its user messages would otherwise lift the bound on asking again.
      if (text.startsWith(PREFIX)) return;
      history.push(text);
      counts.prompts++;
    },

    async onReply(given, request = {}) {
      const { calls: sent, isFinal, ...reply } = readReply(given);
      counts.replies++;
      const turn = turnFor(request);
      const { content, reasoning } = reply;
      if (sent.length > 0 || isFinal) {
        const calls = await decideCalls(sent, reply.cutOff, turn);
        const action = calls.some((call) => call.action === "rewritten") ? "rewritten" : "passed";
        return { action, content, reasoning, calls };
      }
      const decision = await session.onReply(reply, turn);
      reportReply(options, decision);
      const { outcome: _outcome, calls, ...decided } = decision;
      return { reasoning, ...decided, calls: calls.map((call) => handOut(call)) };
    },

    async beforeCall(given, reply = {}) {
      const { replyId, cutOff, tools } = { ...given, ...reply };
      const call = readCall(given);
      return handOut(await session.beforeCall({ ...call, cutOff }, turnFor({ tools }, replyId)), call.id);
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
