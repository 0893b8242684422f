// Reads DSH's requests to the model, and reads and changes the chunks of its `llm/stream`.

import { quotedAfter } from "../../engine/replies/parse-errors.ts";
import type { CallWithId, ParseError } from "../../engine/types.ts";
import type { RequestContext } from "../../entries/jsonl/request.ts";
import { endsInPrefill, NO_NAME } from "../../formats/fields.ts";
import type { Changes, Codec, FinishPart, Part } from "../../formats/parts.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";

/** What we read of DSH's request to the model. */
export interface Request {
  tools?: readonly { name: string; parameters: object }[] | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  messages?: readonly object[] | undefined;
  system?: string | undefined;
}

export function contextOf({ tools, provider, model, messages }: Request): RequestContext {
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

export function hasUnparsableCall({ messages = [] }: Request): boolean {
  const blocks = messages.flatMap((message) => listOf(dig(message, "content")));
  return blocks.some((block) => dig(block, "type") === "tool-call" && !tryParse(String(dig(block, "arguments"))));
}

interface Block {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  arguments?: string;
}

/** A block comes as a `block-start`, deltas, and a `block-end` that repeats it whole. `usage` and `finish` have no index. */
export interface Chunk {
  type: string;
  index?: number;
  blockType?: string;
  id?: string;
  name?: string;
  text?: string;
  argumentsDelta?: string;
  block?: Block;
  reason?: { kind: string };
  replayState?: unknown;
}

interface OpenBlock {
  type: string;
  text: string;
  id?: string | undefined;
  name?: string | undefined;
}

const idOf = ({ id }: OpenBlock, index: number): string => id || `call-${index}`;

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
export class ChunkCodec implements Codec<Chunk> {
  private readonly sentTexts = new Map<number, string>();
  private nextIndex = 0;
  private hasUsage = false;

  /** The blocks that have started and not ended, as far as they have come. DSH would use them as they are. */
  private readonly openBlocks = new Map<number, OpenBlock>();
  private hasEndedCall = false;
  private finish: Chunk | undefined;

  /** `findParseError` is for a plugin that sees the server's response. */
  constructor(
    private readonly isBlocked: (callId: string) => boolean,
    private readonly findParseError?: (hasText: boolean) => ParseError | undefined,
  ) {}

  /** The ids of the calls that the server began to stream and did not finish. */
  get unfinishedCallIds(): string[] {
    return this.unfinishedCalls.map(([index, block]) => idOf(block, index));
  }

  private get unfinishedCalls(): [number, OpenBlock][] {
    return [...this.openBlocks].filter(([, { type }]) => type === "tool-call");
  }

  parseError(): ParseError | undefined {
    if (!this.finish || this.finish.reason?.kind === "aborted" || this.hasEndedCall) return undefined;
    const error = this.findParseError?.(this.nextIndex > 0 && this.sentTexts.size === 0);
    return error && quotedAfter(error, [...this.sentTexts.values()]);
  }

  /**
   * A block cannot be taken back. So a recovered call ends the block of the unfinished one. Without one, that block
   * ends with no arguments, and the plugin denies it.
   */
  endWith(calls: CallWithId[]): Chunk[] {
    const added = [...calls];
    const ends = [...this.openBlocks].map(([index, open]) => {
      const { type, text, name = NO_NAME } = open;
      if (type !== "tool-call") return { type: "block-end", index, block: { type, text } };
      const call = added.shift() ?? { id: idOf(open, index), tool: name, arguments: "{}" };
      return { type: "block-end", index, block: { type, id: call.id, name: call.tool, arguments: call.arguments } };
    });
    const finish = { ...this.finish, type: "finish", reason: { kind: "stop" } };
    const hasCalls = calls.length + this.unfinishedCalls.length > 0;
    return [...ends, ...(hasCalls ? this.finishWithCalls(finish, added) : [finish])];
  }

  read(chunk: Chunk): Part[] {
    this.follow(chunk);
    const { type, index: key = -1, text = "", argumentsDelta = "", block, reason } = chunk;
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

  write(chunk: Chunk, [part]: readonly Part[], changes: () => Changes): Chunk[] {
    if (part?.kind === "finish" && part.added?.length) return this.finishWithCalls(chunk, part.added);
    if (part?.kind === "text" || part?.kind === "reasoning") {
      if (part.text === chunk.text) return [chunk];
      return part.text === "" ? [] : [{ ...chunk, text: part.text }];
    }
    const { index = -1, block } = chunk;
    const changed = block && this.changedBlock(index, block, changes());
    return [changed ? { ...chunk, block: changed } : chunk];
  }

  /** A block of text to add to a reply. The pi-ai adapter needs none, since it leaves an empty reply out. */
  textBefore(finish: Chunk, text: string): Chunk[] {
    if (Array.isArray(dig(finish, "replayState", "blocks"))) return [];
    const index = this.nextIndex++;
    return [
      { type: "block-start", index, blockType: "text" },
      { type: "text-delta", index, text },
      { type: "block-end", index, block: { type: "text", text } },
    ];
  }

  private follow(chunk: Chunk): void {
    const { type, index = -1, blockType = "", text = "", id, name, block } = chunk;
    if (type === "block-start") this.openBlocks.set(index, { type: blockType, text: "" });
    if (type === "block-end") this.openBlocks.delete(index);
    if (type === "finish") this.finish = chunk;
    this.hasEndedCall ||= block?.type === "tool-call";
    const open = this.openBlocks.get(index);
    if (open) Object.assign(open, { text: open.text + text, id: open.id || id, name: name || open.name });
  }

  /** Uses the joined deltas: by `block-end`, the pi-ai adapter has turned bad JSON into `{}` and closed strings. */
  private callPart(key: number, { id, name, arguments: parsed = "" }: Block): Part {
    const sent = this.sentTexts.get(key) || parsed;
    const irregular = sent !== "" && sent !== parsed && tryParse(sent) === undefined;
    // Of two calls with one id in a chat stream, pi-ai drops the second's name. That call fails as on the bare DSH.
    return { kind: "call", key, id: textOf(id), tool: name, arguments: sent, irregular };
  }

  private changedBlock(index: number, block: Block, { calls, texts }: Changes): Block | undefined {
    const call = calls.get(index);
    if (!call) return texts.has(index) ? { ...block, text: texts.get(index) } : undefined;
    // An unchanged call keeps the arguments as the adapter parsed them. A blocked one gets the raw text, because the
    // adapter may have closed text that was cut off.
    const keepsParsed = call.arguments === (this.sentTexts.get(index) ?? "") && !this.isBlocked(call.id);
    return { ...block, id: call.id, name: call.tool, arguments: keepsParsed ? block.arguments : call.arguments };
  }

  private finishWithCalls(finish: Chunk, added: readonly CallWithId[]): Chunk[] {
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
