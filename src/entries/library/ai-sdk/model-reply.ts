import { HeldReply } from "../../../formats/held-reply.ts";
import type { RelayCallbacks } from "../../../formats/parts.ts";
import { Relay } from "../../../formats/relay.ts";
import { isRecord, tryParse } from "../../../util/values.ts";
import type { PartCodec } from "./codec.ts";
import type { OfType, Prompt, PromptPart, ReplyPart } from "./sdk-types.ts";

export type Parts = AsyncIterable<ReplyPart> | Iterable<ReplyPart>;

const PLAIN_PART = /^(text|reasoning(?!-file)|stream-start|response-metadata|finish|raw|ping)/;

export function textIn(part: ReplyPart): string {
  return part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : "";
}

/** A reply's parts as the SDK would put them into the next prompt. */
function contentOf(parts: readonly ReplyPart[]): PromptPart[] {
  const content: PromptPart[] = [];
  const blocks = new Map<string, OfType<PromptPart, "text" | "reasoning">>();
  for (const part of parts) {
    const providerOptions = "providerMetadata" in part ? part.providerMetadata : undefined;
    const [, type, step] = /^(text|reasoning)-(start|delta|end)$/.exec(part.type) ?? [];
    if (part.type === "text" || part.type === "reasoning")
      content.push({ type: part.type, text: part.text, providerOptions });
    else if (part.type === "tool-call") {
      const { toolCallId, toolName, providerExecuted } = part;
      // Providers parse the arguments of past calls for their chat template.
      const input = [tryParse(part.input)].find(isRecord) ?? {};
      content.push({
        type: "tool-call",
        toolCallId,
        toolName: toolName || "unnamed_tool",
        input,
        providerExecuted,
        providerOptions,
      });
    } else if (part.type === "tool-result" && !part.preliminary) {
      const { toolCallId, toolName, isError, result: value } = part;
      content.push({
        type: "tool-result",
        toolCallId,
        toolName,
        output: { type: isError ? "error-json" : "json", value },
        providerOptions,
      });
    } else if (type && "id" in part) {
      const key = `${type} ${part.id}`;
      const block = (step === "start" ? undefined : blocks.get(key)) ?? { type: type as "text", text: "" };
      if (blocks.get(key) !== block) content.push(block);
      blocks.set(key, block);
      block.text += "delta" in part ? part.delta : "";
      // A reasoning block's signature comes with its last piece.
      block.providerOptions = providerOptions ?? block.providerOptions;
    }
  }
  return content;
}

/** One reply of the model's, streamed or not, on its way through the stream layer. */
export class ModelReply extends HeldReply {
  /** As the stream layer has left them. */
  private readonly parts: ReplyPart[] = [];
  /** The calls that the provider runs and has not finished. */
  private readonly pending = new Set<string>();
  private hasSentText = false;
  /** It holds more than text and reasoning, such as an image or a call that the provider ran. */
  hasOtherContent = false;
  hasFailed = false;
  finish: OfType<ReplyPart, "finish"> | undefined;

  constructor(
    private readonly codec: PartCodec,
    callbacks: RelayCallbacks,
    private readonly isStructured: boolean,
  ) {
    super(callbacks);
  }

  get text(): string {
    return this.parts.map(textIn).join("");
  }

  get hasCall(): boolean {
    return this.parts.some((part) => this.codec.isOfCall(part));
  }

  /** A provider refuses a call of its own that has no result, and prose before structured output would spoil that. */
  get mayBeSentBack(): boolean {
    return this.pending.size === 0 && !(this.isStructured && this.hasSentText);
  }

  /** Gives the parts that may go out, a batch for each that it reads. They hold no call or finish if it is sent back. */
  async *read(source: Parts): AsyncGenerator<ReplyPart[]> {
    const relay = new Relay(this.codec, this.holding());
    try {
      for await (const part of source) {
        this.watch(part);
        yield this.take(await relay.push(part));
      }
    } catch (error) {
      yield relay.abandon();
      throw error;
    }
    yield this.take(await relay.close());
  }

  /** The messages that show the model this reply, and what became of it. */
  sendBack(): Prompt {
    const said = contentOf([...this.parts, { type: "text", text: this.withheld }]).filter(
      (part) => !("text" in part) || part.text.trim() !== "" || (part.type === "reasoning" && part.providerOptions),
    );
    const results = said.flatMap((part) => {
      if (part.type !== "tool-call" || part.providerExecuted) return [];
      const { toolCallId, toolName } = part;
      return {
        type: "tool-result",
        toolCallId,
        toolName,
        output: { type: "error-text", value: this.answerTo(toolCallId) },
      } as const;
    });
    // Strict providers refuse a message that says nothing.
    if (said.every(({ type }) => type === "reasoning")) said.push({ type: "text", text: "(no reply)" });
    // A call that was cut off may never have got its last part, and then has no result to carry its note.
    const text = this.note ?? [...this.stopped.values()].join("\n");
    const answer = results[0]
      ? { role: "tool", content: results }
      : { role: "user", content: [{ type: "text", text }] };
    return [{ role: "assistant", content: said }, answer] as Prompt;
  }

  private watch(part: ReplyPart): void {
    this.hasSentText ||= textIn(part).trim() !== "";
    this.hasOtherContent ||= !PLAIN_PART.test(part.type);
    this.hasFailed ||= part.type === "error" || (part.type === "finish" && part.finishReason.unified === "error");
    if (part.type === "tool-call" && part.providerExecuted) this.pending.add(part.toolCallId);
    if (part.type === "tool-result") this.pending.delete(part.toolCallId);
  }

  private take(parts: ReplyPart[]): ReplyPart[] {
    this.announce();
    for (const part of parts) {
      if (part.type === "finish") this.finish = part;
      else if (part.type !== "raw") this.parts.push(part);
    }
    return this.isSentBack ? parts.filter((part) => part.type !== "finish" && !this.codec.isOfCall(part)) : parts;
  }
}
