// Reads and rewrites the events of Anthropic's Messages API, which several open-model providers also speak.
import type { CallWithId } from "../../engine/types.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { type EventData, inputText, parseData } from "../json.ts";
import {
  addedBy,
  type BlockKey,
  type Changes,
  type Codec,
  type FinishPart,
  finishesWithCalls,
  type Part,
  Renumbering,
  withResponseInfo,
} from "../parts.ts";

export function finishFor(stopReason: unknown): FinishPart {
  if (stopReason === "max_tokens" || stopReason === "model_context_window_exceeded")
    return { kind: "finish", reason: "cut-off" };
  const isComplete = stopReason === "end_turn" || stopReason === "tool_use" || stopReason === "stop_sequence";
  return { kind: "finish", reason: isComplete ? "complete" : "other", isPlainStop: stopReason === "end_turn" };
}

/** Reads a block, or a piece of one. */
function readText(block: unknown, key: BlockKey): Part[] {
  const [text, thinking] = [textOf(dig(block, "text")), textOf(dig(block, "thinking"))];
  if (text) return [{ kind: "text", key, text }];
  return thinking ? [{ kind: "reasoning", key, text: thinking }] : [];
}

function readBlock(block: unknown, key: BlockKey): Part[] {
  if (dig(block, "type") !== "tool_use") return readText(block, key);
  // A member of a toolset, such as the browser's `find`, has a name and a schema that the request does not give.
  if (dig(block, "toolset_name")) return [{ kind: "call", key, arguments: "", opaque: true }];
  const [id, tool] = [textOf(dig(block, "id")), textOf(dig(block, "name"))];
  return [{ kind: "call", key, id, tool, arguments: inputText(dig(block, "input")) }];
}

function withText(block: unknown, { kind, text }: { kind: string; text: string }): EventData {
  return { ...(block as object), [kind === "text" ? "text" : "thinking"]: text };
}

function toolUse({ id, tool }: CallWithId, input: unknown, sent?: unknown): EventData {
  return { ...(sent as object), type: "tool_use", id, name: tool, input };
}

function callEvents(call: CallWithId, index: unknown, sent?: unknown): EventData[] {
  return [
    { type: "content_block_start", index, content_block: toolUse(call, {}, sent) },
    { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json: call.arguments } },
  ];
}

export function messagesStreamCodec(): Codec<EventData> {
  /** Each block gets a key of its own, since some servers leave the index out or give all blocks the same. */
  const keys = new Map<unknown, number>();
  let latestKey = -1;
  /** For each call, whether a delta has come. The input in its start event counts only if none does. */
  const hasPieces = new Map<BlockKey, boolean>();
  /** Thinking blocks with a signature. If one were changed, the provider would refuse the next request. */
  const signed = new Set<BlockKey>();
  let nextIndex = 0;
  const renumbering = new Renumbering("index");
  /** The indexes whose latest block was a dropped call. A block's stop event has no part that would show this. */
  const droppedIndexes = new Set<unknown>();

  function readDelta(delta: unknown, key: BlockKey): Part[] {
    if (textOf(dig(delta, "signature"))) signed.add(key);
    const piece = hasPieces.has(key) ? textOf(dig(delta, "partial_json")) : undefined;
    if (piece === undefined) return readText(delta, key);
    const restarts = !hasPieces.get(key);
    hasPieces.set(key, true);
    return [{ kind: "call", key, arguments: piece, restarts }];
  }

  function changedEvents(data: EventData, parts: readonly Part[], changes: () => Changes): EventData[] {
    const [part] = parts;
    if (finishesWithCalls(parts)) {
      const calls = addedBy(parts).flatMap((call) => {
        const index = nextIndex++;
        return [...callEvents(call, index), { type: "content_block_stop", index }];
      });
      return [...calls, { ...data, delta: { ...(data.delta as object), stop_reason: "tool_use" } }];
    }
    if (part?.kind === "call") {
      const call = changes().calls.get(part.key);
      if (!call) return [data];
      return part.first ? callEvents(call, data.index, data.content_block) : [];
    }
    if (!part || !("text" in part) || !changes().texts.has(part.key) || signed.has(part.key)) return [data];
    if (data.content_block) return [{ ...data, content_block: withText(data.content_block, part) }];
    return part.text === "" ? [] : [{ ...data, delta: withText(data.delta, part) }];
  }

  return withResponseInfo({
    keepAlive: () => ({ type: "ping" }),
    read({ type, index, content_block: block, delta }) {
      if (type === "content_block_delta") return readDelta(delta, keys.get(index) ?? latestKey);
      if (type === "content_block_start") {
        keys.set(index, ++latestKey);
        nextIndex = Math.max(nextIndex, (typeof index === "number" ? index : latestKey) + 1);
        if (dig(block, "type") === "tool_use") hasPieces.set(latestKey, false);
        return readBlock(block, latestKey);
      }
      const stopReason = type === "message_delta" ? textOf(dig(delta, "stop_reason")) : undefined;
      if (stopReason) return [finishFor(stopReason), { kind: "end" }];
      return type === "message_stop" ? [{ kind: "end" }] : [];
    },
    write(data, parts, changes) {
      const [part] = parts;
      if (data.type === "content_block_start") {
        if (part?.kind === "call" && changes().dropped.has(part.key)) droppedIndexes.add(data.index);
        else droppedIndexes.delete(data.index);
      }
      if (String(data.type).startsWith("content_block") && droppedIndexes.has(data.index))
        return renumbering.keep(data, true);
      return changedEvents(data, parts, changes).map((event) => renumbering.shift(event));
    },
  });
}

export function messagesBodyCodec(): Codec<EventData> {
  return withResponseInfo({
    read({ content, stop_reason: stopReason }) {
      const parts = listOf(content).flatMap(readBlock);
      return typeof stopReason === "string" ? [...parts, finishFor(stopReason)] : parts;
    },
    write(data, parts, changes) {
      const { calls, dropped, texts } = changes();
      const blocks = listOf(data.content).flatMap((block, key) => {
        const [call, text] = [calls.get(key), texts.get(key)];
        if (dropped.has(key)) return [];
        if (call) return [toolUse(call, parseData(call.arguments) ?? dig(block, "input"), block)];
        if (text === undefined || textOf(dig(block, "signature"))) return [block];
        return text === "" ? [] : [withText(block, { kind: String(dig(block, "type")), text })];
      });
      const added = addedBy(parts);
      const content = [...blocks, ...added.map((call) => toolUse(call, parseData(call.arguments) ?? {}))];
      return [{ ...data, content, ...(finishesWithCalls(parts) && { stop_reason: "tool_use" }) }];
    },
  });
}

export const messagesCodec = (isStreamed: boolean): Codec<EventData> =>
  isStreamed ? messagesStreamCodec() : messagesBodyCodec();
