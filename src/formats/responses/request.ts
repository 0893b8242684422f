// Reads a request of OpenAI's Responses API.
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
} from "../format.ts";
import { type EventData, type JsonEdit, type Path, setTo } from "../json.ts";
import { responsesBodyCodec, responsesStreamCodec } from "./codec.ts";
import { isClientCall, ResponsesTools, userItem } from "./items.ts";
import { responsesReplies } from "./reply.ts";

/** Servers that convert items to chat messages would make an empty one. A blank message before a call is removed. */
function editsIfBlank(item: EventData, path: Path, next: unknown): JsonEdit[] {
  if (item.role !== "assistant" || !hasNoContent(item.content)) return [];
  if (isClientCall(next) || dig(next, "role") === "assistant") return [{ path, text: undefined }];
  const parts = [{ type: "output_text", text: NO_REPLY, annotations: [] }];
  return [setTo(path, { ...item, content: Array.isArray(item.content) ? parts : NO_REPLY })];
}

function entryOf(item: EventData, path: Path, next: unknown, tools: ResponsesTools): HistoryEntry | [] {
  const { role, type = role ? "message" : "item_reference" } = item;
  const remove = (): JsonEdit => ({ path, text: undefined });
  if (role === "user") return { kind: "user", content: item.content };
  if (role === "assistant" || type === "reasoning")
    return { kind: "reply", editsIfBlank: () => editsIfBlank(item, path, next) };
  if (type === "item_reference" || type === null) return { kind: "reference", id: String(item.id), remove };
  const id = textOf(item.call_id) ?? "";
  if (isClientCall(item))
    return {
      kind: "call",
      id,
      tool: tools.nameOf(item),
      arguments: argumentText(item.arguments ?? item.input ?? item.action ?? item.operation),
      opaque: type !== "function_call",
      replaceWith: (call) => [setTo(path, { ...item, ...tools.addressOf(call.tool), arguments: call.arguments })],
    };
  if (!String(type).endsWith("_output") || item.execution === "server") return [];
  const takesText = type === "function_call_output" || type === "custom_tool_call_output";
  return {
    kind: "result",
    id,
    content: item.output,
    withContent: (output) => (takesText ? [setTo(path, { ...item, output })] : []),
    asUserMessage: (content) => setTo(path, userItem(content)),
  };
}

/** A closure inside `read` would keep the parsed request in memory for as long as the reply streams. */
function codecsWith(tools: ResponsesTools): RequestParts["codecFor"] {
  return (isStreamed, stoppedTool) => (isStreamed ? responsesStreamCodec : responsesBodyCodec)(tools, stoppedTool);
}

export const openAiResponses: Format = {
  route: "/responses",
  textType: "input_text",
  replies: responsesReplies,
  read(request) {
    const tools = new ResponsesTools(request);
    const input = objectsIn(typeof request.input === "string" ? [userItem(request.input)] : request.input);
    return {
      tools: tools.offered,
      limits: {
        allowedTools: allowedBy(request.tool_choice, (tool) => tools.namesIn(tool)),
        singleCall: request.parallel_tool_calls === false,
        structuredOutput: isStructured(dig(request, "text", "format")),
        prefilled: endsInPrefill(request.input),
      },
      instructions: () => instructionsIn(request.input, request.instructions),
      history: input.flatMap(([index, item], at) => entryOf(item, ["input", index], input[at + 1]?.[1], tools)),
      continues: textOf(request.previous_response_id ?? dig(request, "conversation", "id") ?? request.conversation),
      hasHiddenTools:
        Boolean(request.prompt) || listOf(request.tools).some((tool) => dig(tool, "type") === "tool_search"),
      isStored: request.store !== false,
      codecFor: codecsWith(tools),
    };
  },
};
