// The requests and whole replies of OpenAI's Responses API.

import { randomId } from "../../engine/families/family.ts";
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
} from "../fields.ts";
import type { Assembler, Format, HistoryEntry, RequestParts } from "../format.ts";
import { type EventData, insert, type JsonEdit, objectsIn, type Path, recordsIn, setTo } from "../json.ts";
import { Renumbering } from "../parts.ts";
import { responsesBodyCodec, responsesStreamCodec } from "./codec.ts";
import {
  callEvents,
  isClientCall,
  isOurItemId,
  OUR_ITEM_MARK,
  outputItem,
  outputsOfCopies,
  ResponsesTools,
  userItem,
} from "./items.ts";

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

const FINAL_EVENTS: unknown[] = ["response.completed", "response.incomplete"];
const TEXT_DELTAS: unknown[] = ["response.output_text.delta", "response.reasoning_text.delta"];
const CALL_EVENT = /^response\.(function_call_arguments|custom_tool_call_input)\./;

function partEvents(part: EventData): EventData[] {
  const [field, type] = part.type === "refusal" ? ["refusal", "refusal"] : ["text", "output_text"];
  return [
    { type: "response.content_part.added", part: { ...part, [field]: "" } },
    { type: `response.${type}.delta`, delta: part[field], logprobs: [] },
    { type: `response.${type}.done`, [field]: part[field], logprobs: [] },
    { type: "response.content_part.done", part },
  ];
}

function itemEvents(item: EventData, index: number): EventData[] {
  if (item.type === "function_call" || item.type === "custom_tool_call") return callEvents(item, index);
  const isMessage = item.type === "message";
  const between = recordsIn(isMessage && item.content).flatMap((part, at) =>
    partEvents(part).map((event) => ({ ...event, item_id: item.id, content_index: at })),
  );
  return [
    { type: "response.output_item.added", item: isMessage ? { ...item, status: "in_progress", content: [] } : item },
    ...between,
    { type: "response.output_item.done", item },
  ].map((event) => ({ ...event, output_index: index }));
}

/** An item that has been added to a stream and is not done yet, with the text of its deltas. */
interface OpenItem {
  item: EventData;
  index: unknown;
  text: string;
}

function doneEvent({ item, index, text }: OpenItem): EventData {
  const part =
    item.type === "message" ? { type: "output_text", text, annotations: [] } : { type: "reasoning_text", text };
  const done = { ...item, status: "completed", ...(text && { content: [part] }) };
  return { type: "response.output_item.done", output_index: index, item: done };
}

/** The reasoning items that no message or call of the same reply follows. OpenAI refuses them in a request. */
function orphansIn(items: readonly unknown[]): Set<unknown> {
  const isFromModel = (item: unknown): boolean => dig(item, "type") !== "reasoning" && !isOurItemId(dig(item, "id"));
  return new Set(items.slice(items.findLastIndex(isFromModel) + 1).filter((item) => dig(item, "type") === "reasoning"));
}

/** Servers of open models send reasoning as plain text, and take it back in any place. */
function isBoundReasoning(item: unknown): boolean {
  return Boolean(dig(item, "encrypted_content")) || listOf(dig(item, "content")).length === 0;
}

function newAssembler(): Assembler {
  const open = new Map<unknown, OpenItem>();
  const done: unknown[] = [];
  const renumbering = new Renumbering("output_index");
  let head: EventData = {};
  let sequence: number | undefined;
  // Some gateways list no items in the last event, and others only there.
  const output = (): unknown[] => (listOf(head.output).length >= done.length ? listOf(head.output) : done);
  const numbered = (event: EventData, at: number): EventData => ({
    ...event,
    sequence_number: sequence === undefined ? undefined : sequence + 1 + at,
  });
  return {
    add({ type, item, item_id: itemId, output_index: index, delta, response, sequence_number: number }) {
      if (type === "response.output_item.added" && isRecord(item)) open.set(item.id, { item, index, text: "" });
      if (type === "response.output_item.done") open.delete(dig(item, "id"));
      const growing = TEXT_DELTAS.includes(type) && open.get(itemId);
      if (growing) growing.text += textOf(delta) ?? "";
      if (typeof number === "number") sequence = number;
      if (type === "response.output_item.done") done.push(item);
      // The first event repeats the request's tools, which a stream need not keep.
      if (isRecord(response)) head = FINAL_EVENTS.includes(type) ? { id: head.id, ...response } : { id: response.id };
    },
    whole: () => ({ status: "completed", ...head, output: output() }),
    withoutCallsOrFinish: (event) =>
      FINAL_EVENTS.includes(event.type)
        ? []
        : renumbering.keep(event, isClientCall(event.item) || CALL_EVENT.test(String(event.type))),
    closeBlocks(reply) {
      const start = { type: "response.created", response: { ...reply, status: "in_progress", output: [] } };
      const events = [...("id" in head ? [] : [start]), ...[...open.values()].map(doneEvent)];
      return events.map((event) => {
        const next = { ...event, sequence_number: event === start ? 0 : sequence && sequence + 1 };
        this.add(next);
        return next;
      });
    },
    // OpenAI's SDK reads the first of these, and Codex the second.
    failWith: (error) =>
      [
        { type: "error", code: error.code, message: error.message, error },
        { type: "response.failed", response: { id: head.id, object: "response", status: "failed", output: [], error } },
      ].map(numbered),
    endWith(response) {
      const sent = output().filter((item) => !isClientCall(item)).length;
      const items = recordsIn(response.output).flatMap((item, index) => (index < sent ? [] : itemEvents(item, index)));
      // Reasoning that was streamed cannot be taken back, but the list of the last event can leave it out.
      const orphans = orphansIn(output().filter((item) => !isClientCall(item)));
      const hasGrown = items.length > 0;
      const listed = listOf(response.output).filter(
        (item) => !(hasGrown && orphans.has(item) && isBoundReasoning(item)),
      );
      return [...items, { type: `response.${response.status}`, response: { ...response, output: listed } }].map(
        numbered,
      );
    },
  };
}

/** Reasoning that is only an id. With `store: false` the provider cannot look it up, and refuses the request. */
function isBareReasoning({ type, content, summary, encrypted_content }: EventData): boolean {
  return type === "reasoning" && !textOf(encrypted_content) && listOf(content).length + listOf(summary).length === 0;
}

export const openAiResponses: Format = {
  route: "/responses",
  textType: "input_text",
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
  framing: SERVER_SENT_EVENTS,
  usage: { at: "usage", input: ["input_tokens"], output: "output_tokens" },
  newAssembler,
  emptyReply: (model) => ({
    id: `resp_${OUR_ITEM_MARK}${randomId(20)}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    status: "completed",
    model,
    output: [],
    usage: { input_tokens: 0, output_tokens: 0, total_tokens: 0 },
  }),
  asText(reply, text) {
    const items = listOf(reply.output);
    const content = [{ type: "output_text", text, annotations: [] }];
    const id = `msg_${OUR_ITEM_MARK}${randomId(20)}`;
    const message = { type: "message", id, role: "assistant", status: "completed", content };
    const output = [...items.filter((item) => !isClientCall(item)), ...(text ? [message] : [])];
    return { ...reply, output };
  },
  join(earlier, later, isEarlierSent) {
    const before = listOf(earlier.output);
    const orphans = orphansIn(isEarlierSent ? [] : before);
    return { ...later, output: [...before.filter((item) => !orphans.has(item)), ...listOf(later.output)] };
  },
  editsForRetry({ input, store, conversation }, reply, feedback) {
    const orphans = orphansIn(listOf(reply.output));
    const isRefused = (item: EventData): boolean =>
      (store === false && isBareReasoning(item)) || (orphans.has(item) && isBoundReasoning(item));
    const items = recordsIn(reply.output).filter((item) => !isRefused(item));
    const answers = items.filter(isClientCall).map((call) => {
      const text = feedback.resultOf(String(call.call_id));
      return conversation && isOurItemId(call.id) ? userItem(text) : outputItem(call, text);
    });
    if (feedback.note) answers.push(userItem(feedback.note));
    // The provider has already added the request's items and the reply to a conversation.
    if (conversation) return [setTo(["input"], [...outputsOfCopies(feedback), ...answers])];
    const hasNoContent = items.every((item) => dig(item, "type") === "reasoning");
    const next = [
      ...items,
      ...(hasNoContent ? [{ type: "message", role: "assistant", content: NO_REPLY }] : []),
      ...answers,
    ];
    if (listOf(input).length > 0) return insert("after", ["input", listOf(input).length - 1], next);
    return [setTo(["input"], [...(textOf(input) ? [userItem(input)] : []), ...next])];
  },
};
