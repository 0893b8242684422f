// Reads a request of OpenAI's Chat Completions.
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import {
  allowedBy,
  argumentText,
  endsInPrefill,
  type Format,
  type HistoryEntry,
  hasNoContent,
  instructionsIn,
  isStructured,
  NO_REPLY,
  objectsIn,
  type RequestParts,
} from "../format.ts";
import { type EventData, type Path, setTo } from "../json.ts";
import { chatBodyCodec, chatStreamCodec } from "./codec.ts";
import { chatReplies } from "./reply.ts";

/** OpenAI's field, then those of vLLM, SGLang and llama.cpp. */
const OUTPUT_FORMS = [
  "response_format",
  "structured_outputs",
  "guided_json",
  "guided_regex",
  "guided_choice",
  "guided_grammar",
  "json_schema",
  "regex",
  "ebnf",
  "grammar",
];

export function chatTools(tools: unknown): OfferedTool[] {
  return listOf(tools).flatMap((tool): OfferedTool | [] => {
    const [name, freeForm] = [textOf(dig(tool, "function", "name")), textOf(dig(tool, "custom", "name"))];
    if (name) return { name, schema: dig(tool, "function", "parameters") ?? undefined };
    return freeForm ? { name: freeForm, freeForm: true } : [];
  });
}

function entriesOfReply(message: EventData, path: Path, hasArgumentText: boolean): HistoryEntry[] {
  const calls = objectsIn(message.tool_calls);
  const isEmpty = (): boolean => hasNoContent(message.content) && !message.refusal && !message.audio;
  // Providers refuse an empty list of calls, and a message with neither calls nor content.
  const withoutCalls = (): EventData => ({
    ...message,
    ...(isEmpty() && { content: NO_REPLY }),
    tool_calls: undefined,
  });
  const entries = calls.map(([index, call]): HistoryEntry => {
    const at = [...path, "tool_calls", index];
    const { function: called, custom } = call;
    return {
      kind: "call",
      id: textOf(call.id) ?? "",
      tool: textOf(dig(called ?? custom, "name")) ?? "",
      arguments: argumentText(dig(called, "arguments") ?? dig(custom, "input")),
      opaque: !isRecord(called),
      replaceWith({ tool: name, arguments: text }) {
        const value = hasArgumentText ? text : JSON.parse(text);
        return [setTo([...at, "function"], { ...(called as object), name, arguments: value })];
      },
    };
  });
  const needsText = (): boolean => calls.length === 0 && !message.function_call && isEmpty();
  return [{ kind: "reply", editsIfBlank: () => (needsText() ? [setTo(path, withoutCalls())] : []) }, ...entries];
}

/** Ollama's messages differ only in that a call's arguments are an object. */
export function chatHistory(messages: unknown, hasArgumentText = true): HistoryEntry[] {
  return objectsIn(messages).flatMap(([index, message]): HistoryEntry | HistoryEntry[] => {
    const path = ["messages", index];
    if (message.role === "assistant") return entriesOfReply(message, path, hasArgumentText);
    if (message.role === "user") return { kind: "user", content: message.content };
    if (message.role !== "tool") return [];
    return {
      kind: "result",
      id: textOf(message.tool_call_id) ?? "",
      content: message.content,
      withContent: (content) => [setTo(path, { ...message, content })],
      asUserMessage: (content) => setTo(path, { role: "user", content }),
    };
  });
}

const codecFor: RequestParts["codecFor"] = (isStreamed) => (isStreamed ? chatStreamCodec() : chatBodyCodec());

export const openAiChat: Format = {
  route: "/chat/completions",
  textType: "text",
  replies: chatReplies,
  read: (request) => ({
    tools: chatTools(request.tools),
    limits: {
      allowedTools: allowedBy(request.tool_choice),
      singleCall: request.parallel_tool_calls === false,
      structuredOutput: OUTPUT_FORMS.some((field) => isStructured(request[field])),
      prefilled: endsInPrefill(request.messages),
    },
    instructions: () => instructionsIn(request.messages),
    history: chatHistory(request.messages),
    hasChoices: Number(request.n) > 1,
    codecFor,
  }),
};
