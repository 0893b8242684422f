import type { CallWithId } from "../../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import type { EventData } from "../json.ts";
import type { BlockKey, Changes, FinishPart, Part } from "../parts.ts";
import { ItemKeys } from "./item-keys.ts";
import type { ResponsesTools } from "./tools.ts";

/** A function call's item, as far as it has come. */
interface OpenItem {
  item: EventData;
  index: unknown;
  pieces: string;
  isDone: boolean;
}

/** A call that the client is to run, and not the provider. */
export function isClientCall(item: unknown): boolean {
  if (!isRecord(item) || item.execution === "server") return false;
  return item.type === "function_call" || (String(item.type).endsWith("_call") && "call_id" in item);
}

/** Begins the id of an item that the provider never made, after the prefix of its type. */
export const OUR_ITEM = "tool_repair_";

export function callItem(sent: EventData, call: CallWithId, tools: ResponsesTools): EventData {
  // A name that stays keeps its own spelling of the namespace.
  const address = tools.nameOf(sent) === call.tool ? {} : tools.addressOf(call.tool);
  const [prefix, fields] = call.freeForm
    ? ["ctc", { type: "custom_tool_call", input: call.arguments }]
    : ["fc", { type: "function_call", arguments: call.arguments }];
  return {
    id: `${prefix}_${OUR_ITEM}${call.id}`,
    ...sent,
    ...address,
    ...fields,
    call_id: call.id,
    status: "completed",
  };
}

export function callEvents(item: EventData, index: unknown): EventData[] {
  const place = { item_id: item.id, output_index: index };
  const field = item.type === "custom_tool_call" ? "input" : "arguments";
  const type = `response.${item.type}_${field}`;
  return [
    { type: "response.output_item.added", output_index: index, item: { ...item, [field]: "", status: "in_progress" } },
    { type: `${type}.delta`, ...place, delta: item[field] },
    { type: `${type}.done`, ...place, name: item.name, [field]: item[field] },
    { type: "response.output_item.done", output_index: index, item },
  ];
}

/** The output items of one response, streamed or not. */
export class ResponseItems {
  readonly keys = new ItemKeys();
  private readonly calls = new Map<BlockKey, OpenItem>();
  /** The keys of the items that the last event lists, in its order. */
  private listed: number[] = [];
  /** The items whose text has been read. */
  private readonly told = new Set<BlockKey>();
  /** The latest item is no text: a refusal, the provider's own call, or its request for approval. */
  private endsUnusually = false;

  constructor(
    private readonly tools: ResponsesTools,
    private readonly stoppedTool: string | undefined,
  ) {}

  /** The events of a changed call: the one that opens it, and those that complete it. */
  eventsOf(key: BlockKey, call: CallWithId): EventData[] {
    const { item = {}, index } = this.calls.get(key) ?? {};
    return callEvents(callItem(item, call, this.tools), index);
  }

  textKeyOf(data: EventData): string {
    return `${this.keys.find("message", data)} ${data.content_index ?? 0}`;
  }

  readDelta(kind: "text" | "reasoning", data: EventData, text: string): Part[] {
    const type = kind === "text" ? "message" : "reasoning";
    this.told.add(this.keys.findOpen(type, data) ?? this.keys.added({ type, id: data.item_id }, data.output_index));
    return [{ kind, key: kind === "text" ? this.textKeyOf(data) : "reasoning", text }];
  }

  /** The finished item has the last word on the arguments, so its pieces only hold their place. */
  readArguments(data: EventData): Part[] {
    const key = this.keys.findOpen("function_call", data) ?? "";
    const call = this.calls.get(key);
    if (!call) return [];
    call.pieces += textOf(data.delta) ?? "";
    return [{ kind: "call", key, arguments: "" }];
  }

  readItemEvent({ item, output_index: index }: EventData, stage: "added" | "done"): Part[] {
    return isRecord(item) ? this.readItem(this.keys[stage](item, index), item, index, stage === "done") : [];
  }

  private readItem(key: number, item: EventData, index: unknown, isDone: boolean): Part[] {
    if (item.type === "function_call") return this.readCall(key, { item, index, isDone });
    if (isClientCall(item)) return [{ kind: "call", key, arguments: "", opaque: true }];
    const isRefusal = listOf(item.content).some((block) => dig(block, "type") === "refusal");
    this.endsUnusually = isRefusal || (item.type !== "message" && item.type !== "reasoning");
    if (!isDone || this.told.has(key)) return [];
    this.told.add(key);
    return listOf(item.content).flatMap((block, position): Part[] => {
      const text = textOf(dig(block, "text")) ?? "";
      if (item.type === "reasoning") return [{ kind: "reasoning", key: "reasoning", text }];
      return item.type === "message" ? [{ kind: "text", key: `${key} ${position}`, text }] : [];
    });
  }

  /** Reads what only the last event tells, and calls that were never done. */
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
    const call = item.type === "function_call" && calls.get(key);
    if (call) return callItem(item, call, this.tools);
    const blocks = listOf(item.content);
    if (!blocks.some((_block, position) => texts.has(`${key} ${position}`))) return item;
    const content = blocks.map((block, position) => {
      const text = texts.get(`${key} ${position}`);
      return text === undefined ? block : { ...(block as object), text };
    });
    return { ...item, content };
  }

  writeResponse(response: EventData, changes: Changes, added: CallWithId[]): EventData {
    const written = listOf(response.output).map((item, index) => this.writeItem(this.listed[index], item, changes));
    const output = [...written, ...added.map((call) => callItem({}, call, this.tools))];
    // Codex gives up on an incomplete response, and the model would never hear why its call was stopped.
    const hasStopped = [...changes.calls.values(), ...added].some(({ tool }) => tool === this.stoppedTool);
    return { ...response, output, ...(hasStopped && { status: "completed", incomplete_details: null }) };
  }

  private readCall(key: BlockKey, { item, index, isDone }: Omit<OpenItem, "pieces">): Part[] {
    const before = this.calls.get(key);
    if (before?.isDone) return [];
    const pieces = before?.pieces ?? "";
    this.calls.set(key, { item, index: before?.index ?? index, pieces, isDone });
    if (!isDone) return [{ kind: "call", key, arguments: "" }];
    const text = textOf(item.arguments) ?? pieces;
    return [{ kind: "call", key, id: textOf(item.call_id), tool: this.tools.nameOf(item), arguments: text }];
  }

  private finishReason(response: EventData, status: unknown): FinishPart["reason"] {
    if (this.endsUnusually && this.calls.size === 0) return "other";
    if (status === "incomplete" && dig(response, "incomplete_details", "reason") !== "content_filter") return "cut-off";
    return status === "completed" ? "complete" : "other";
  }
}
