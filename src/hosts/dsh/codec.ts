// Reads DSH's requests to the model, and reads and changes the chunks of its `llm/stream`.

import type { CallWithId } from "../../engine/types.ts";
import type { RequestContext } from "../../entries/jsonl/messages.ts";
import { type ConversationTexts, conversationTexts } from "../../entries/jsonl/plugin-client.ts";
import { endsInPrefill } from "../../formats/format.ts";
import type { Changes, Codec, FinishPart, Part } from "../../formats/parts.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import type { StreamChunk, StreamedCall, StreamRequest } from "./stream-types.ts";

export function contextOf({ tools, provider, model, messages }: StreamRequest): RequestContext {
  const prompt = messages?.findLast((message) => dig(message, "source", "kind") === "user");
  return {
    provider,
    model,
    tools: tools?.map(({ name, parameters }) => ({ name, schema: parameters })),
    prefilled: endsInPrefill(messages),
    promptId: textOf(dig(prompt, "id")),
    // A request that is tried again ends in the same message.
    replyId: textOf(dig(messages?.at(-1), "id")) ?? crypto.randomUUID(),
  };
}

export function conversationOf({ messages = [], system }: StreamRequest): ConversationTexts {
  return conversationTexts(messages, system);
}

interface Chunk extends StreamChunk {
  index: number;
  text?: string;
  argumentsDelta?: string;
  block?: StreamedCall & { type: string };
  reason?: { kind: string };
  replayState?: unknown;
}

const FINISH_REASONS: Readonly<Record<string, FinishPart["reason"]>> = {
  stop: "complete",
  "tool-calls": "complete",
  "max-tokens": "cut-off",
};

/** The pi-ai adapter drops its record of a reply, reasoning signatures and all, unless it has an entry for each block. */
function withCallsAdded(replayState: unknown, added: readonly CallWithId[]): object {
  const blocks = dig(replayState, "blocks");
  if (!Array.isArray(blocks)) return {};
  return {
    replayState: { ...(replayState as object), blocks: [...blocks, ...added.map(() => ({ type: "tool-call" }))] },
  };
}

/**
 * DSH builds a call from its `block-end` alone, so only that is held and changed. The deltas go on at once, and keep
 * what the model sent in the session's log.
 */
export class ChunkCodec implements Codec<StreamChunk> {
  private readonly sentTexts = new Map<number, string>();
  private nextIndex = 0;
  private hasUsage = false;

  constructor(private readonly isBlocked: (callId: string) => boolean) {}

  read(event: StreamChunk): Part[] {
    const { type, index: key, text = "", argumentsDelta = "", block, reason } = event as Chunk;
    if (key >= this.nextIndex) this.nextIndex = key + 1;
    switch (type) {
      case "text-delta":
        return [{ kind: "text", key, text }];
      case "reasoning-delta":
        return [{ kind: "reasoning", key, text }];
      case "tool-call-delta":
        this.sentTexts.set(key, (this.sentTexts.get(key) ?? "") + argumentsDelta);
        return [];
      case "block-end":
        return block?.type === "tool-call" ? [this.callPart(key, block)] : [];
      case "usage":
        this.hasUsage = true;
        return [];
      case "finish": {
        const kind = reason?.kind ?? "stop";
        if (kind === "error" || kind === "aborted") return [{ kind: "abandon" }];
        // DSH also reports "stop" when the provider gave no reason. A reply that really ended has a usage chunk too.
        const brokeOff = kind === "stop" && this.sentTexts.size > 0 && !this.hasUsage;
        return [{ kind: "finish", reason: brokeOff ? "other" : (FINISH_REASONS[kind] ?? "other") }, { kind: "end" }];
      }
      default:
        return [];
    }
  }

  write(event: StreamChunk, [part]: readonly Part[], changes: () => Changes): StreamChunk[] {
    const chunk = event as Chunk;
    if (part?.kind === "finish" && part.added?.length) return this.finishWithCalls(chunk, part.added);
    if (part?.kind === "text" || part?.kind === "reasoning") {
      if (part.text === chunk.text) return [chunk];
      return part.text === "" ? [] : [{ ...chunk, text: part.text } as Chunk];
    }
    const block = chunk.type === "block-end" ? this.changedBlock(chunk, changes()) : undefined;
    return [block ? ({ ...chunk, block: { ...chunk.block, ...block } } as Chunk) : chunk];
  }

  /** A block of text to add to a reply. The pi-ai adapter needs none, since it leaves an empty reply out. */
  textBefore(finish: StreamChunk, text: string): StreamChunk[] {
    if (Array.isArray(dig(finish, "replayState", "blocks"))) return [];
    const index = this.nextIndex++;
    return [
      { type: "block-start", index, blockType: "text" },
      { type: "text-delta", index, text },
      { type: "block-end", index, block: { type: "text", text } },
    ] as Chunk[];
  }

  /** Uses the joined deltas: by `block-end`, the pi-ai adapter has turned bad JSON into `{}` and closed strings. */
  private callPart(key: number, block: StreamedCall): Part {
    const sent = this.sentTexts.get(key) || block.arguments;
    const irregular = sent !== "" && sent !== block.arguments && tryParse(sent) === undefined;
    return { kind: "call", key, id: textOf(block.id), tool: block.name, arguments: sent, irregular };
  }

  private changedBlock({ index, block }: Chunk, { calls, texts }: Changes): object | undefined {
    const call = calls.get(index);
    if (!call) return texts.has(index) ? { text: texts.get(index) } : undefined;
    // An unchanged call keeps the arguments as the adapter parsed them. A blocked one gets the raw text, because the
    // adapter may have closed text that was cut off.
    const keepsParsed = call.arguments === (this.sentTexts.get(index) ?? "") && !this.isBlocked(call.id);
    return { id: call.id, name: call.tool, arguments: keepsParsed ? block?.arguments : call.arguments };
  }

  private finishWithCalls(finish: Chunk, added: readonly CallWithId[]): StreamChunk[] {
    const chunks = added.flatMap(({ id, tool: name, arguments: text }) => {
      const index = this.nextIndex++;
      return [
        { type: "block-start", index, blockType: "tool-call" },
        { type: "tool-call-delta", index, id, name, argumentsDelta: text },
        { type: "block-end", index, block: { type: "tool-call", id, name, arguments: text } },
      ];
    });
    const last = { ...finish, reason: { kind: "tool-calls" }, ...withCallsAdded(finish.replayState, added) };
    return [...chunks, last];
  }
}
