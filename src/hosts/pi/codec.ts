// Reads and changes a reply in pi's own message format.

import { isEmptyChunk, quotedAfter, readParseError } from "../../engine/replies/parse-errors.ts";
import type { CallWithId, ParseError } from "../../engine/types.ts";
import { chatStreamCodec } from "../../formats/chat/codec.ts";
import { addedBy, type BlockKey, type Changes, type Codec, type FinishPart, type Part } from "../../formats/parts.ts";
import { dig, isRecord, listOf } from "../../util/values.ts";

interface Block {
  type: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
  /** Set, with `{}` as the arguments, where pi could not parse them. */
  argumentsError?: string;
}

export interface AssistantMessage {
  role: "assistant";
  content: Block[];
  api: string;
  stopReason: string;
  /** The reason as the provider gave it. */
  rawStopReason?: string;
  /** The server's error: its message, or its status and body. */
  errorMessage?: string | undefined;
  provider: string;
  model: string;
  responseModel?: string;
}

const FINISH_REASONS: Readonly<Record<string, FinishPart["reason"]>> = {
  stop: "complete",
  toolUse: "complete",
  length: "cut-off",
};

function blockOf({ id, tool, arguments: text }: CallWithId): Block {
  return { type: "toolCall", id, name: tool, arguments: JSON.parse(text) };
}

/**
 * pi lets an extension change only the finished message, so that is the one event. It no longer shows all that the
 * model sent, so the plugin also hands over the pieces of the stream as they pass.
 */
export class MessageCodec implements Codec<AssistantMessage> {
  /** Each call's text as it was streamed, by the index of its block. */
  private readonly sentTexts = new Map<number, string>();
  /** Reads the provider's own events, if it speaks OpenAI's chat API. */
  readonly chat = chatStreamCodec();
  private readonly chatCalls = new Map<BlockKey, { tool: string | undefined; text: string }>();
  private lastChatEvent: unknown;
  /** pi leaves a chat stream's refusal out, so that the reply looks empty. */
  private isRefusal = false;
  private message!: AssistantMessage;

  addDelta(key: number, piece: string): void {
    this.sentTexts.set(key, (this.sentTexts.get(key) ?? "") + piece);
  }

  addChatEvent(event: unknown): void {
    this.lastChatEvent = event;
    this.isRefusal ||= listOf(dig(event, "choices")).some((choice) => dig(choice, "delta", "refusal"));
    for (const part of isRecord(event) ? this.chat.read(event) : []) {
      if (part.kind !== "call") continue;
      const text = (this.chatCalls.get(part.key)?.text ?? "") + part.arguments;
      this.chatCalls.set(part.key, { tool: part.tool, text });
    }
  }

  read(message: AssistantMessage): Part[] {
    this.message = message;
    const { api, content, stopReason, rawStopReason } = message;
    const reason = FINISH_REASONS[stopReason];
    // pi runs nothing from a reply that failed or was interrupted.
    if (!reason) return [];
    // It also reports a normal finish for a reply that was paused or refused, or whose calls ended with no reason.
    const isMadeUp = api === "openai-completions" && stopReason === "toolUse" && rawStopReason === undefined;
    const isUnusual = isMadeUp || this.isRefusal || rawStopReason === "pause_turn";
    const parts = content.flatMap((block, key) => this.partsOf(block, key));
    return [...parts, { kind: "finish", reason: isUnusual ? "other" : reason }, { kind: "end" }];
  }

  write(message: AssistantMessage, parts: readonly Part[], changes: () => Changes): AssistantMessage[] {
    const added = addedBy(parts);
    const content = [
      ...message.content.map((block, key) => this.changed(block, key, changes())),
      ...added.map(blockOf),
    ];
    return [{ ...message, content, stopReason: added.length > 0 ? "toolUse" : message.stopReason }];
  }

  parseError(): ParseError | undefined {
    const { stopReason, errorMessage, content } = this.message;
    if (stopReason !== "error") return undefined;
    const calls = content.flatMap(({ type }, key) => (type === "toolCall" ? (this.sentTexts.get(key) ?? "") : []));
    const endsInText =
      content.length > 0 && calls.length === 0 && errorMessage === "Stream ended without finish_reason";
    if (endsInText && isEmptyChunk(this.lastChatEvent)) return {};
    const error = readParseError(errorMessage);
    return error && quotedAfter(error, calls);
  }

  endWith(calls: CallWithId[]): AssistantMessage[] {
    const content = [...this.message.content.filter(({ type }) => type !== "toolCall"), ...calls.map(blockOf)];
    return [{ ...this.message, content, stopReason: calls.length > 0 ? "toolUse" : "stop", errorMessage: undefined }];
  }

  private sentText(block: Block, key: number): string {
    return this.sentTexts.get(key) || JSON.stringify(block.arguments).replace(/^\{\}$/, "");
  }

  /** Where a chat stream gives two calls one id, pi loses the second one's name. Its text shows which call it was. */
  private lostNameOf(key: number): string | undefined {
    const same = [...this.chatCalls.values()].filter(({ text }) => text === this.sentTexts.get(key));
    return new Set(same.map(({ tool }) => tool)).size === 1 ? same[0]?.tool : undefined;
  }

  private partsOf(block: Block, key: number): Part[] {
    if (block.type === "text") return [{ kind: "text", key, text: block.text ?? "" }];
    if (block.type === "thinking") return [{ kind: "reasoning", key, text: block.thinking ?? "" }];
    if (block.type !== "toolCall") return [];
    const tool = block.name || this.lostNameOf(key);
    const irregular = tool !== block.name;
    return [{ kind: "call", key, id: block.id, tool, arguments: this.sentText(block, key), irregular }];
  }

  private changed(block: Block, key: number, { calls, texts }: Changes): Block {
    const call = calls.get(key);
    if (!call) return texts.has(key) ? { ...block, [block.type]: texts.get(key) } : block;
    if (call.arguments === this.sentText(block, key)) return { ...block, id: call.id, name: call.tool };
    const { argumentsError: _error, ...others } = block;
    return { ...others, ...blockOf(call) };
  }
}
