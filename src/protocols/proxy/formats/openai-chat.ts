import { dig, listOf } from "../../../util/values.ts";
import { type Path, setTo } from "../../formats/json-edits.ts";
import { chatBodyCodec, chatStreamCodec } from "../../stream/openai-chat.ts";
import { type Format, type JsonObject, namedTools, objectsIn, type PastEntry } from "./format.ts";

function callsOf(message: JsonObject, path: Path): PastEntry[] {
  return objectsIn(message.tool_calls).map(([index, call], _position, all) => ({
    kind: "call",
    id: String(call.id),
    tool: String(dig(call, "function", "name")),
    arguments: dig(call, "function", "arguments"),
    replaceWith: (tool, text) => [
      setTo([...path, "tool_calls", index, "function", "name"], tool),
      setTo([...path, "tool_calls", index, "function", "arguments"], text),
    ],
    // Providers refuse an empty list of calls, and a message with neither calls nor content.
    remove: () =>
      all.length > 1
        ? { path: [...path, "tool_calls", index], text: undefined }
        : setTo(path, { ...message, content: message.content ?? "", tool_calls: undefined }),
  }));
}

function entriesOf(message: JsonObject, path: Path): PastEntry | PastEntry[] {
  if (message.role === "user") return { kind: "user", content: message.content };
  if (message.role !== "tool") return callsOf(message, path);
  return {
    kind: "result",
    id: String(message.tool_call_id),
    content: message.content,
    withContent: (content) => setTo(path, { ...message, content }),
    asUserText: (content) => setTo(path, { role: "user", content }),
  };
}

export const openAiChat: Format = {
  route: "/chat/completions",
  textType: "text",
  read: ({ tools, messages }) => ({
    tools: namedTools(
      listOf(tools).map((tool) => dig(tool, "function") ?? dig(tool, "custom")),
      "parameters",
    ),
    history: objectsIn(messages).flatMap(([index, message]) => entriesOf(message, ["messages", index])),
    codecs: { streamed: chatStreamCodec(), whole: chatBodyCodec() },
  }),
};
