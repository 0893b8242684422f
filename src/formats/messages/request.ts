// Reads a request of Anthropic's Messages API.
import type { OfferedTool } from "../../session/turn.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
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
  textIn,
} from "../format.ts";
import { type EventData, type JsonEdit, type Path, setTo } from "../json.ts";
import { messagesBodyCodec, messagesStreamCodec } from "./codec.ts";
import { messagesReplies } from "./reply.ts";

const isBlank = (block: unknown): boolean => dig(block, "type") === "text" && textIn([block]).trim() === "";

function entryOf(block: EventData, path: Path): HistoryEntry | [] {
  const { type, cache_control } = block;
  if (type === "tool_use")
    return {
      kind: "call",
      id: String(block.id),
      tool: textOf(block.name) ?? "",
      arguments: argumentText(block.input),
      opaque: Boolean(block.toolset_name),
      replaceWith: (call) => [setTo([...path, "name"], call.tool), { path: [...path, "input"], text: call.arguments }],
    };
  if (type !== "tool_result") return [];
  // The API refuses text beside a reference to a tool, so such a result takes no note.
  const isFixed = listOf(block.content).some((part) => dig(part, "type") === "tool_reference");
  return {
    kind: "result",
    id: String(block.tool_use_id),
    content: block.content,
    failed: block.is_error === true,
    withContent: (content) => (isFixed ? [] : [setTo(path, { ...block, content })]),
    asUserMessage: (content) => setTo(path, { type: "text", text: textIn(content), cache_control }),
  };
}

/** The API refuses a blank block of text, such as one that held only a leak, and a message with only thinking. */
function editsIfBlank({ content }: EventData, path: Path): JsonEdit[] {
  if (!hasNoContent(content))
    return objectsIn(content).flatMap(([at, block]) =>
      isBlank(block) ? { path: [...path, at], text: undefined } : [],
    );
  return [setTo(path, [...listOf(content).filter((block) => !isBlank(block)), { type: "text", text: NO_REPLY }])];
}

function entriesOf(message: EventData, path: Path): HistoryEntry[] {
  const blocks = objectsIn(message.content).flatMap(([index, block]) => entryOf(block, [...path, index]));
  if (message.role === "assistant")
    return [{ kind: "reply", editsIfBlank: () => editsIfBlank(message, path) }, ...blocks];
  if (blocks.length === 0) return [{ kind: "user", content: message.content }];
  const content = listOf(message.content).filter((block) => dig(block, "type") !== "tool_result");
  return content.length > 0 ? [...blocks, { kind: "user", content }] : blocks;
}

/** A `tool_addition` block offers a tool from its place in the conversation on. */
function toolsOf({ tools, messages }: EventData): OfferedTool[] {
  const blocks = listOf(messages).flatMap((message) => listOf(dig(message, "content")));
  return [...listOf(tools), ...blocks.map((block) => dig(block, "tool", "definition"))].flatMap((tool) => {
    const name = textOf(dig(tool, "name"));
    return name ? { name, schema: dig(tool, "input_schema") ?? undefined } : [];
  });
}

const codecFor: RequestParts["codecFor"] = (isStreamed) => (isStreamed ? messagesStreamCodec() : messagesBodyCodec());

export const anthropicMessages: Format = {
  route: "/messages",
  textType: "text",
  needsPlainIds: true,
  replies: messagesReplies,
  read: (request) => ({
    tools: toolsOf(request),
    limits: {
      allowedTools: allowedBy(request.tool_choice),
      singleCall: dig(request, "tool_choice", "disable_parallel_tool_use") === true,
      structuredOutput: isStructured(dig(request, "output_config", "format") ?? request.output_format),
      prefilled: endsInPrefill(request.messages),
    },
    instructions: () => instructionsIn(request.messages, request.system),
    history: objectsIn(request.messages).flatMap(([at, message]) => entriesOf(message, ["messages", at, "content"])),
    codecFor,
  }),
};
