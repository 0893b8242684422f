import { chatStreamCodec } from "../../formats/chat/codec.ts";
import type { BlockKey, Served } from "../../formats/parts.ts";
import { dig, isRecord, listOf } from "../../util/values.ts";

/** What the model sent in one reply that pi's finished message no longer shows. */
export class SentCalls {
  /** pi leaves a chat stream's refusal out, so that the reply looks empty. */
  isRefusal = false;
  private readonly texts = new Map<number, string>();
  private readonly chat = chatStreamCodec();
  private readonly chatCalls = new Map<BlockKey, { tool: string | undefined; text: string }>();

  addDelta(block: number, piece: string): void {
    this.texts.set(block, (this.texts.get(block) ?? "") + piece);
  }

  addChatEvent(event: unknown): void {
    this.isRefusal ||= listOf(dig(event, "choices")).some((choice) => dig(choice, "delta", "refusal"));
    for (const part of isRecord(event) ? this.chat.read(event) : []) {
      if (part.kind !== "call") continue;
      this.chatCalls.set(part.key, {
        tool: part.tool,
        text: (this.chatCalls.get(part.key)?.text ?? "") + part.arguments,
      });
    }
  }

  served(): Served | undefined {
    return this.chat.served?.();
  }

  textOf(block: number): string | undefined {
    return this.texts.get(block);
  }

  /** Where a chat stream gives two calls one id, pi loses the second one's name. Its text shows which call it was. */
  lostNameOf(block: number): string | undefined {
    const same = [...this.chatCalls.values()].filter(({ text }) => text === this.texts.get(block));
    return new Set(same.map(({ tool }) => tool)).size === 1 ? same[0]?.tool : undefined;
  }
}
