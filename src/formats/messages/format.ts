// The requests and whole replies of Anthropic's Messages API.

import { randomId } from "../../engine/families/family.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import { SERVER_SENT_EVENTS } from "../byte-stream.ts";
import {
  allowedBy,
  argumentText,
  endsInPrefill,
  hasNoContent,
  instructionsIn,
  isStructured,
  NO_REPLY,
  textIn,
} from "../fields.ts";
import type { Assembler, Format, HistoryEntry } from "../format.ts";
import {
  type EventData,
  inputText,
  insert,
  type JsonEdit,
  objectsIn,
  type Path,
  parseData,
  recordsIn,
  setTo,
} from "../json.ts";
import { Renumbering } from "../parts.ts";
import { messagesCodec } from "./codec.ts";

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

const isCall = (block: unknown): boolean => dig(block, "type") === "tool_use";
const isSigned = (block: unknown): boolean =>
  Boolean(dig(block, "signature")) || dig(block, "type") === "redacted_thinking";
const TEXT_FIELDS = ["text", "thinking", "signature"];

function blockEvents(block: EventData, index: number): EventData[] {
  const start = { ...block };
  const deltas: EventData[] = [];
  for (const field of TEXT_FIELDS.filter((each) => textOf(block[each]))) {
    start[field] = "";
    deltas.push({ type: `${field}_delta`, [field]: block[field] });
  }
  if ("input" in block) {
    start.input = {};
    deltas.push({ type: "input_json_delta", partial_json: inputText(block.input) });
  }
  return [
    { type: "content_block_start", index, content_block: start },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}

function newAssembler(): Assembler {
  const blocks: { block: EventData; input: string; index: unknown }[] = [];
  /** Where blocks have no index, a delta or a stop belongs to the latest start. */
  let isInCall = false;
  const renumbering = new Renumbering("index");
  let head: EventData = {};
  /** llama.cpp keeps every block open until the reply ends. */
  const openIndexes = new Set<unknown>();
  return {
    add({ type, message, index, content_block: block, delta, usage }) {
      if (type === "message_start" && isRecord(message)) head = message;
      if (type === "content_block_start" && isRecord(block)) blocks.push({ block: { ...block }, input: "", index });
      if (type === "content_block_start") openIndexes.add(index);
      if (type === "content_block_stop") openIndexes.delete(index);
      if (type === "message_delta") {
        const counts = Object.entries(usage ?? {}).filter(([, count]) => count);
        head = { ...head, ...(delta as object), usage: { ...(head.usage as object), ...Object.fromEntries(counts) } };
      }
      const open = type === "content_block_delta" && blocks.findLast((each) => each.index === index);
      if (!open || !isRecord(delta)) return;
      open.input += textOf(delta.partial_json) ?? "";
      for (const field of TEXT_FIELDS)
        if (delta[field]) open.block[field] = `${open.block[field] ?? ""}${delta[field]}`;
      if (delta.citation) open.block.citations = [...listOf(open.block.citations), delta.citation];
    },
    whole: () => ({
      ...head,
      content: blocks.map(({ block, input }) => (input ? { ...block, input: parseData(input) ?? input } : block)),
    }),
    withoutCallsOrFinish(event) {
      if (event.type === "message_delta" || event.type === "message_stop") return [];
      if (event.type === "content_block_start") isInCall = isCall(event.content_block);
      const continuesCall = isInCall && event.index === undefined && String(event.type).startsWith("content_block");
      return renumbering.keep(event, isCall(event.content_block) || continuesCall);
    },
    closeBlocks(reply) {
      const start = { type: "message_start", message: { ...reply, content: [], stop_reason: null } };
      const stops = [...openIndexes].map((index) => ({ type: "content_block_stop", index }));
      const events = "role" in head || blocks.length > 0 ? stops : [start];
      for (const event of events) this.add(event);
      return events;
    },
    failWith: (error) => [{ type: "error", error }],
    endWith({ content, stop_reason, stop_sequence = null, usage }) {
      const sent = blocks.filter(({ block }) => !isCall(block)).length;
      return [
        ...recordsIn(content).flatMap((block, index) => (index < sent ? [] : blockEvents(block, index))),
        { type: "message_delta", delta: { stop_reason: stop_reason ?? "end_turn", stop_sequence }, usage },
        { type: "message_stop" },
      ];
    },
  };
}

export const anthropicMessages: Format = {
  route: "/messages",
  textType: "text",
  needsPlainIds: true,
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
    codecFor: messagesCodec,
  }),
  framing: SERVER_SENT_EVENTS,
  usage: {
    at: "usage",
    input: ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
    output: "output_tokens",
  },
  newAssembler,
  emptyReply: (model) => ({
    id: `msg_${randomId(24)}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: "end_turn",
    stop_sequence: null,
    usage: { input_tokens: 0, output_tokens: 0 },
  }),
  asText(reply, text) {
    const blocks = listOf(reply.content);
    const content = [...blocks.filter((block) => !isCall(block)), ...(text ? [{ type: "text", text }] : [])];
    return { ...reply, content, ...(reply.stop_reason === "tool_use" && { stop_reason: "end_turn" }) };
  },
  join(earlier, later, isEarlierSent) {
    const [before, after] = [listOf(earlier.content), listOf(later.content)];
    if (isEarlierSent) return { ...later, content: [...before, ...after] };
    // The API wants a reply's own thinking to stay at its start.
    const opening = isSigned(after[0]) ? after.slice(0, 1) : [];
    return {
      ...later,
      content: [...opening, ...before.filter((block) => !isSigned(block)), ...after.slice(opening.length)],
    };
  },
  editsForRetry(request, reply, feedback) {
    const results = recordsIn(reply.content)
      .filter(isCall)
      .map(({ id, toolset_name }) => ({
        type: "tool_result",
        tool_use_id: id,
        toolset_name: toolset_name ?? undefined,
        is_error: true,
        content: feedback.resultOf(String(id)),
      }));
    const messages = [
      { role: "assistant", content: listOf(reply.content) },
      { role: "user", content: feedback.note ? [{ type: "text", text: feedback.note }] : results },
    ];
    return insert("after", ["messages", listOf(request.messages).length - 1], messages);
  },
};
