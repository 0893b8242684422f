import { dig, listOf } from "../../../util/values.ts";
import { type Path, setTo } from "../../formats/json-edits.ts";
import { messagesBodyCodec, messagesStreamCodec } from "../../stream/anthropic-messages.ts";
import { type Format, type JsonObject, namedTools, objectsIn, type PastEntry, textIn } from "./format.ts";

function entryOf(block: JsonObject, path: Path, message: JsonObject): PastEntry | [] {
  const { type, cache_control } = block;
  if (type === "tool_use")
    return {
      kind: "call",
      id: String(block.id),
      tool: String(block.name),
      arguments: block.input,
      replaceWith: (tool, text) => [setTo([...path, "name"], tool), { path: [...path, "input"], text }],
      // The API refuses a message that holds nothing, or only thinking.
      remove: () => (textIn(message.content) ? { path, text: undefined } : setTo(path, { type: "text", text: "..." })),
    };
  // The API refuses text beside a reference to a tool, so such a result takes no note.
  if (type !== "tool_result" || listOf(block.content).some((part) => dig(part, "type") === "tool_reference")) return [];
  return {
    kind: "result",
    id: String(block.tool_use_id),
    content: block.content,
    failed: block.is_error === true,
    withContent: (content) => setTo(path, { ...block, content }),
    asUserText: (text) => setTo(path, { type: "text", text, cache_control }),
  };
}

/** A `tool_addition` block offers a tool from its place in the conversation on. */
function addedTools(messages: unknown): unknown[] {
  const blocks = listOf(messages).flatMap((message) => listOf(dig(message, "content")));
  return blocks.flatMap((block) => dig(block, "tool", "definition") ?? []);
}

function entriesOf(message: JsonObject, path: Path): PastEntry[] {
  const { role, content } = message;
  const blocks = objectsIn(content).flatMap(([index, block]) => entryOf(block, [...path, "content", index], message));
  return role === "assistant" ? blocks : [{ kind: "user", content }, ...blocks];
}

export const anthropicMessages: Format = {
  route: "/messages",
  textType: "text",
  read: ({ tools, messages }) => ({
    tools: namedTools([...listOf(tools), ...addedTools(messages)], "input_schema"),
    history: objectsIn(messages).flatMap(([index, message]) => entriesOf(message, ["messages", index])),
    codecs: { streamed: messagesStreamCodec(), whole: messagesBodyCodec() },
  }),
};
