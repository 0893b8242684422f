// Reads and changes a reply in pi's own message format.

import { isEmptyChunk, quotedAfter, readParseError } from "../../engine/replies/parse-errors.ts";
import type { CallWithId, ParseError } from "../../engine/types.ts";
import { chatStreamCodec } from "../../formats/chat/codec.ts";
import {
  addedBy,
  type BlockKey,
  type Changes,
  type Codec,
  type FinishPart,
  type Part,
  type Served,
} from "../../formats/parts.ts";
import { dig, isRecord, listOf } from "../../util/values.ts";

/** What the model sent in one reply that pi's finished message no longer shows. */
export class SentCalls {
  /** pi leaves a chat stream's refusal out, so that the reply looks empty. */
  isRefusal = false;
  lastChatEvent: unknown;
  private readonly texts = new Map<number, string>();
  private readonly chat = chatStreamCodec();
  private readonly chatCalls = new Map<BlockKey, { tool: string | undefined; text: string }>();

  addDelta(block: number, piece: string): void {
    this.texts.set(block, (this.texts.get(block) ?? "") + piece);
  }

  addChatEvent(event: unknown): void {
    this.lastChatEvent = event;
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

/** pi also reports a normal finish for a reply that was paused or refused, or whose calls ended with no reason. */
function finishOf(
  { api, stopReason, rawStopReason }: AssistantMessage,
  sent: SentCalls,
): FinishPart["reason"] | undefined {
  const reason = FINISH_REASONS[stopReason];
  const isMadeUp = api === "openai-completions" && stopReason === "toolUse" && rawStopReason === undefined;
  return reason && (isMadeUp || sent.isRefusal || rawStopReason === "pause_turn") ? "other" : reason;
}

function parseErrorOf(
  { stopReason, errorMessage, content }: AssistantMessage,
  sent: SentCalls,
): ParseError | undefined {
  if (stopReason !== "error") return undefined;
  const calls = [...content.keys()].filter((key) => content[key]?.type === "toolCall");
  const endsInText = content.length > 0 && calls.length === 0 && errorMessage === "Stream ended without finish_reason";
  if (endsInText && isEmptyChunk(sent.lastChatEvent)) return {};
  const error = readParseError(errorMessage);
  return (
    error &&
    quotedAfter(
      error,
      calls.map((key) => sent.textOf(key) ?? ""),
    )
  );
}

function blockOf({ id, tool, arguments: text }: CallWithId): Block {
  return { type: "toolCall", id, name: tool, arguments: JSON.parse(text) };
}

/** pi lets an extension change only the finished message, so that is the one event. */
export function messageCodec(sent: SentCalls): Codec<AssistantMessage> {
  const sentText = (block: Block, key: number): string =>
    sent.textOf(key) || JSON.stringify(block.arguments).replace(/^\{\}$/, "");

  function partsOf(block: Block, key: number): Part[] {
    if (block.type === "text") return [{ kind: "text", key, text: block.text ?? "" }];
    if (block.type === "thinking") return [{ kind: "reasoning", key, text: block.thinking ?? "" }];
    if (block.type !== "toolCall") return [];
    const tool = block.name || sent.lostNameOf(key);
    return [{ kind: "call", key, id: block.id, tool, arguments: sentText(block, key), irregular: tool !== block.name }];
  }

  function changed(block: Block, key: number, { calls, texts }: Changes): Block {
    const call = calls.get(key);
    if (!call) return texts.has(key) ? { ...block, [block.type]: texts.get(key) } : block;
    if (call.arguments === sentText(block, key)) return { ...block, id: call.id, name: call.tool };
    const { argumentsError: _error, ...others } = block;
    return { ...others, ...blockOf(call) };
  }

  let latest: AssistantMessage;
  return {
    parseError: () => parseErrorOf(latest, sent),
    endWith(calls) {
      const content = [...latest.content.filter(({ type }) => type !== "toolCall"), ...calls.map(blockOf)];
      return [{ ...latest, content, stopReason: calls.length > 0 ? "toolUse" : "stop", errorMessage: undefined }];
    },
    read(message) {
      latest = message;
      const reason = finishOf(message, sent);
      // pi runs nothing from a reply that failed or was interrupted.
      return reason ? [...message.content.flatMap(partsOf), { kind: "finish", reason }, { kind: "end" }] : [];
    },
    write(message, parts, changes) {
      const added = addedBy(parts);
      const content = [...message.content.map((block, key) => changed(block, key, changes())), ...added.map(blockOf)];
      return [{ ...message, content, stopReason: added.length > 0 ? "toolUse" : message.stopReason }];
    },
  };
}
