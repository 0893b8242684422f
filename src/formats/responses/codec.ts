// Reads and rewrites the events of OpenAI's Responses API. A stream mentions each item several times: when it is added,
// in deltas, when it is done, and in the list of the last event. Clients differ in which of these they read, so a
// change is made in all of them.

import type { CallWithId } from "../../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import type { EventData } from "../json.ts";
import {
  addedBy,
  type BlockKey,
  type CallPart,
  type Changes,
  type Codec,
  type FinishPart,
  finishesWithCalls,
  type Part,
  Renumbering,
  withResponseInfo,
} from "../parts.ts";
import { callEvents, callItem, ItemKeys, isClientCall, type ResponsesTools } from "./items.ts";

/** The calls that may be changed: a function's, and a free-form tool's. */
const CALL_TYPES: readonly unknown[] = ["function_call", "custom_tool_call"];
const CALL_PIECE = /^response\.(function_call|custom_tool_call)_(?:arguments|input)\./;

/** A call's item, as far as it has come. */
interface OpenItem {
  item: EventData;
  index: unknown;
  pieces: string;
  isDone: boolean;
}

/** The output items of one response, streamed or not. */
class ResponseItems {
  readonly keys = new ItemKeys();
  private readonly calls = new Map<BlockKey, OpenItem>();
  /** The keys of the items that the last event lists, in its order. */
  private listed: number[] = [];
  /** The items whose text has been read. */
  private readonly withTextRead = new Set<BlockKey>();
  /** The latest item is neither text nor reasoning: a refusal, the provider's own call, or its request for approval. */
  private endsInOtherItem = false;

  constructor(
    private readonly tools: ResponsesTools,
    private readonly stoppedTool: string | undefined,
  ) {}

  /** The events of a changed call: the one that opens it, and those that complete it. */
  eventsOf(key: BlockKey, call: CallWithId): EventData[] {
    const { item = {}, index } = this.calls.get(key) ?? {};
    return callEvents(callItem(item, call, this.tools), index);
  }

  indexOf(key: BlockKey): unknown {
    return this.calls.get(key)?.index;
  }

  textKeyOf(data: EventData): string {
    return `${this.keys.find("message", data)} ${data.content_index ?? 0}`;
  }

  readDelta(kind: "text" | "reasoning", data: EventData, text: string): Part[] {
    const type = kind === "text" ? "message" : "reasoning";
    this.withTextRead.add(
      this.keys.findOpen(type, data) ?? this.keys.added({ type, id: data.item_id }, data.output_index),
    );
    return [{ kind, key: kind === "text" ? this.textKeyOf(data) : "reasoning", text }];
  }

  /** The arguments are taken from the finished item. The deltas are kept only in case it lacks them. */
  readArguments(type: string, data: EventData): Part[] {
    const key = this.keys.findOpen(type, data) ?? "";
    const call = this.calls.get(key);
    if (!call) return [];
    call.pieces += textOf(data.delta) ?? "";
    return [{ kind: "call", key, arguments: "" }];
  }

  readItemEvent({ item, output_index: index }: EventData, stage: "added" | "done"): Part[] {
    return isRecord(item) ? this.readItem(this.keys[stage](item, index), item, index, stage === "done") : [];
  }

  private readItem(key: number, item: EventData, index: unknown, isDone: boolean): Part[] {
    if (CALL_TYPES.includes(item.type)) return this.readCall(key, { item, index, isDone });
    if (isClientCall(item)) return [{ kind: "call", key, arguments: "", opaque: true }];
    const isRefusal = listOf(item.content).some((block) => dig(block, "type") === "refusal");
    this.endsInOtherItem = isRefusal || (item.type !== "message" && item.type !== "reasoning");
    if (!isDone || this.withTextRead.has(key)) return [];
    this.withTextRead.add(key);
    return listOf(item.content).flatMap((block, position): Part[] => {
      const text = textOf(dig(block, "text")) ?? "";
      if (item.type === "reasoning") return [{ kind: "reasoning", key: "reasoning", text }];
      return item.type === "message" ? [{ kind: "text", key: `${key} ${position}`, text }] : [];
    });
  }

  /** Reads the items that only the last event has, and calls that never got their `done` event. */
  readResponse(response: EventData, status: unknown): Part[] {
    const items = listOf(response.output).map((item) => (isRecord(item) ? item : {}));
    this.listed = this.keys.listed(items);
    const listed = items.flatMap((item, index) => this.readItem(this.listed[index] as number, item, index, true));
    const unfinished = [...this.calls].flatMap(([key, call]) => this.readCall(key, { ...call, isDone: true }));
    return [...listed, ...unfinished, { kind: "finish", reason: this.finishReason(response, status) }];
  }

  /** The item of an `output_item.done` event, with the changes to its text. */
  writeDoneItem({ item, output_index }: EventData, changes: Changes): unknown {
    return this.writeItem(this.keys.find(dig(item, "type"), { item_id: dig(item, "id"), output_index }), item, changes);
  }

  private writeItem(key: BlockKey = "", item: unknown, { calls, texts }: Changes): unknown {
    if (!isRecord(item)) return item;
    const call = CALL_TYPES.includes(item.type) && calls.get(key);
    if (call) return callItem(item, call, this.tools);
    const blocks = listOf(item.content);
    if (!blocks.some((_block, position) => texts.has(`${key} ${position}`))) return item;
    const content = blocks.map((block, position) => {
      const text = texts.get(`${key} ${position}`);
      return text === undefined ? block : { ...(block as object), text };
    });
    return { ...item, content };
  }

  writeResponse(response: EventData, changes: Changes, parts: readonly Part[]): EventData {
    const added = addedBy(parts);
    const written = listOf(response.output).flatMap((item, index) => {
      const key = this.listed[index] ?? "";
      return changes.dropped.has(key) ? [] : [this.writeItem(key, item, changes)];
    });
    const output = [...written, ...added.map((call) => callItem({}, call, this.tools))];
    // Codex gives up on an incomplete response, and the model would never hear why its call was blocked.
    const hasStopped = [...changes.calls.values(), ...added].some(({ tool }) => tool === this.stoppedTool);
    const isCompleted = hasStopped || (finishesWithCalls(parts) && added.length === 0);
    return { ...response, output, ...(isCompleted && { status: "completed", incomplete_details: null }) };
  }

  private readCall(key: BlockKey, { item, index, isDone }: Omit<OpenItem, "pieces">): Part[] {
    const before = this.calls.get(key);
    if (before?.isDone) return [];
    const pieces = before?.pieces ?? "";
    this.calls.set(key, { item, index: before?.index ?? index, pieces, isDone });
    if (!isDone) return [{ kind: "call", key, arguments: "" }];
    const freeForm = item.type === "custom_tool_call";
    const text = textOf(freeForm ? item.input : item.arguments) ?? pieces;
    const tool = this.tools.nameOf(item);
    // The only fault that is looked for in a free-form call is JSON around its text.
    const opaque = freeForm && !(this.tools.isFreeForm(tool) && /^\s*["[{]/.test(text));
    return [{ kind: "call", key, id: textOf(item.call_id), tool, arguments: text, freeForm, opaque }];
  }

  private finishReason(response: EventData, status: unknown): FinishPart["reason"] {
    if (this.endsInOtherItem && this.calls.size === 0) return "other";
    if (status === "incomplete" && dig(response, "incomplete_details", "reason") !== "content_filter") return "cut-off";
    return status === "completed" ? "complete" : "other";
  }
}

const TEXT_DELTAS = new Map<unknown, "text" | "reasoning">([
  ["response.output_text.delta", "text"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.reasoning_summary_text.delta", "reasoning"],
]);

/** `stoppedTool` is the dummy tool to which a plugin redirects a blocked call. */
export function responsesBodyCodec(tools: ResponsesTools, stoppedTool?: string): Codec<EventData> {
  const items = new ResponseItems(tools, stoppedTool);
  return withResponseInfo({
    read: (response) => (response.status === "failed" ? [] : items.readResponse(response, response.status)),
    write: (response, parts, changes) => [items.writeResponse(response, changes(), parts)],
  });
}

export function responsesStreamCodec(tools: ResponsesTools, stoppedTool?: string): Codec<EventData> {
  const items = new ResponseItems(tools, stoppedTool);
  const renumbering = new Renumbering("output_index");

  /** A changed call is opened in place of its first event, and completed in place of its `done` event. */
  function rewritten({ key, first, tool }: CallPart, { calls, dropped }: Changes): EventData[] | undefined {
    if (dropped.has(key)) return renumbering.keep({ output_index: items.indexOf(key) }, true);
    const call = calls.get(key);
    return call && items.eventsOf(key, call).slice(first ? 0 : 1, tool === undefined ? 1 : undefined);
  }

  /** Closes an unchanged call that only the last event completes. Codex would otherwise run just the changed ones. */
  function closing({ key, first, id = "", tool, arguments: text, freeForm }: CallPart): EventData[] {
    return tool === undefined ? [] : items.eventsOf(key, { id, tool, arguments: text, freeForm }).slice(first ? 0 : -1);
  }

  function writeEnd(data: EventData, parts: readonly Part[], changes: Changes): EventData[] {
    const added = addedBy(parts);
    const response = items.writeResponse(data.response as EventData, changes, parts);
    const calls = [
      ...parts.flatMap((part) => (part.kind === "call" ? (rewritten(part, changes) ?? closing(part)) : [])),
      ...added.flatMap((call, at) => callEvents(callItem({}, call, tools), items.keys.count + at)),
    ];
    const type = response.status === "completed" ? "response.completed" : data.type;
    const { sequence_number: first } = data;
    return [...calls, { ...data, type, response }].map((event, at) => ({
      ...event,
      sequence_number: typeof first === "number" ? first + at : undefined,
    }));
  }

  function writeText(data: EventData, [part]: readonly Part[], { texts }: Changes): EventData[] {
    const key = items.textKeyOf(data);
    const text = texts.get(key);
    if (text === undefined) return [data];
    if (data.type === "response.output_text.done") return [{ ...data, text }];
    if (data.type === "response.content_part.done") return [{ ...data, part: { ...(data.part as object), text } }];
    if (part?.kind !== "text" || part.text === data.delta) return [data];
    return part.text === "" ? [] : [{ ...data, delta: part.text }];
  }

  function changedEvents(data: EventData, parts: readonly Part[], changes: Changes): EventData[] {
    const [part] = parts;
    if (parts.some(({ kind }) => kind === "end")) return writeEnd(data, parts, changes);
    if (part?.kind === "call")
      return rewritten(part, changes)?.map((event) => ({ ...event, sequence_number: data.sequence_number })) ?? [data];
    if (data.type !== "response.output_item.done") return writeText(data, parts, changes);
    const item = items.writeDoneItem(data, changes);
    return [item === data.item ? data : { ...data, item }];
  }

  return withResponseInfo({
    needsEnd: true,
    // OpenAI sends these itself. A `response.in_progress` would make its client forget the items so far.
    keepAlive: () => ({ type: "keepalive" }),
    read(data) {
      const { type, delta, response } = data;
      const kind = TEXT_DELTAS.get(type);
      if (kind) return items.readDelta(kind, data, textOf(delta) ?? "");
      if (type === "response.output_item.added") return items.readItemEvent(data, "added");
      if (type === "response.output_item.done") return items.readItemEvent(data, "done");
      const callType = CALL_PIECE.exec(String(type))?.[1];
      if (callType) return items.readArguments(callType, data);
      if (type === "response.failed" || type === "error") return [{ kind: "abandon" }];
      if ((type !== "response.completed" && type !== "response.incomplete") || !isRecord(response)) return [];
      return [...items.readResponse(response, response.status ?? type.replace("response.", "")), { kind: "end" }];
    },
    write: (data, parts, changes) => changedEvents(data, parts, changes()).map((event) => renumbering.shift(event)),
  });
}
