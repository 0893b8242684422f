// The part of OpenAI's chat API that `eval` speaks: its messages, and what it reads in a response.
import { argumentText, textIn } from "../formats/format.ts";
import { dig, listOf, textOf, tryParse } from "../util/values.ts";

export type Message = Record<string, unknown>;

export interface ChatTool {
  type: "function";
  function: { name: string; description: string; parameters: object };
}

/** A response, read whole. */
export interface ChatResponse {
  status: number;
  text: string;
}

export interface ChatCall {
  id: string;
  tool: string;
  arguments: string;
}

export interface ChatReply {
  text: string;
  calls: ChatCall[];
  /** The reply as an agent keeps it in its history. */
  message: Message;
  inputTokens: number;
  outputTokens: number;
}

export function assistantMessage(text: string, calls: readonly ChatCall[] = []): Message {
  const toolCalls = calls.map(({ id, tool: name, arguments: sent }) => ({
    id,
    type: "function",
    function: { name, arguments: sent },
  }));
  return { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) };
}

export function resultMessage({ id }: ChatCall, content: string): Message {
  return { role: "tool", tool_call_id: id, content };
}

/** Gives `undefined` for an error, and for anything else that is no chat completion. */
export function replyIn({ status, text: body }: ChatResponse): ChatReply | undefined {
  const completion = tryParse(body);
  const sent = dig(listOf(dig(completion, "choices"))[0], "message");
  if (status !== 200 || !sent) return undefined;
  const calls = listOf(dig(sent, "tool_calls")).map((call, at) => ({
    // Mistral takes back only ids of nine letters or digits.
    id: textOf(dig(call, "id")) ?? `call${String(at).padStart(5, "0")}`,
    tool: textOf(dig(call, "function", "name")) ?? "",
    arguments: argumentText(dig(call, "function", "arguments")),
  }));
  const text = textIn(dig(sent, "content"));
  return {
    text,
    calls,
    // Kimi and DeepSeek refuse a history that has lost its reasoning.
    message: { ...assistantMessage(text, calls), reasoning_content: dig(sent, "reasoning_content") ?? undefined },
    inputTokens: Number(dig(completion, "usage", "prompt_tokens")) || 0,
    outputTokens: Number(dig(completion, "usage", "completion_tokens")) || 0,
  };
}

const LONGEST_ERROR = 300;

/** The status and the server's own words, on one line. */
export function errorIn({ status, text }: ChatResponse): string {
  const body = tryParse(text);
  const fields = [dig(body, "error", "message"), dig(body, "error"), dig(body, "message"), dig(body, "detail")];
  const words = (fields.find(textOf) as string | undefined) ?? text;
  return `status ${status}: ${words.slice(0, LONGEST_ERROR).replace(/\s+/g, " ").trim() || "an empty body"}`;
}
