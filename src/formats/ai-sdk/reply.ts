// Reads a reply of an AI SDK model, and joins the replies of one step.

import type { RelayCallbacks } from "../parts.ts";
import { Attempt, type RetryResult, sumUsage } from "../retry.ts";
import { KEEP_ALIVE, PartCodec, parseErrorIn } from "./codec.ts";
import type { CallOptions, OfType, ReplyPart } from "./request.ts";

export type Parts = AsyncIterable<ReplyPart>;
export type Finish = OfType<ReplyPart, "finish">;

const PLAIN_PART = /^(text|reasoning(?!-file)|stream-start|response-metadata|finish|raw|ping)/;

function textIn(part: ReplyPart): string {
  return part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : "";
}

/** The finish of a reply that we ended early. The provider has counted nothing by then. */
const STOPPED = {
  type: "finish",
  finishReason: { unified: "other", raw: undefined },
  usage: { inputTokens: {}, outputTokens: {} },
} as Finish;

/** The finish of a reply whose call was taken from the server's error. */
const RECOVERED: Finish = { ...STOPPED, finishReason: { unified: "tool-calls", raw: undefined } };

/** The ends of the blocks of text and reasoning that are still open. */
function closingParts(parts: readonly ReplyPart[]): ReplyPart[] {
  const open = new Map<string, ReplyPart>();
  for (const part of parts) {
    const [, kind, step] = /^(text|reasoning)-(start|end)$/.exec(part.type) ?? [];
    if (!kind || !("id" in part)) continue;
    if (step === "start") open.set(`${kind} ${part.id}`, { type: `${kind}-end`, id: part.id } as ReplyPart);
    else open.delete(`${kind} ${part.id}`);
  }
  return [...open.values()];
}

/** One reply of an AI SDK model, streamed or not. */
export class SdkAttempt extends Attempt<ReplyPart> {
  declare readonly codec: PartCodec;
  /** The reply's parts with the relay's changes, apart from `finish`. */
  readonly parts: ReplyPart[] = [];
  finish: Finish | undefined;
  /** The reply has more than text and reasoning, such as an image or a call that the provider ran. */
  hasOtherContent = false;
  hasFailed = false;
  private hasText = false;
  private readonly unfinishedProviderCalls = new Set<string>();

  constructor(
    readonly params: CallOptions,
    callbacks: RelayCallbacks,
  ) {
    super(new PartCodec(params), callbacks);
  }

  /** A provider refuses a call of its own that has no result, and prose before structured output would spoil that. */
  get canBeRetried(): boolean {
    return this.unfinishedProviderCalls.size === 0 && !(this.params.responseFormat?.type === "json" && this.hasText);
  }

  /** Yields the parts that may go to the SDK, a batch for each part that it reads. */
  async *read(source: Parts): AsyncGenerator<ReplyPart[]> {
    try {
      for await (const part of source) {
        this.observe(part);
        yield this.keep(await this.relay.push(part));
        if (this.relay.hasStoppedRunaway || this.relay.hasReplacedError) return yield this.endEarly();
      }
    } catch (error) {
      const parts = parseErrorIn(error) ? await this.relay.push({ type: "error", error }) : [];
      if (this.relay.hasReplacedError) return yield [...this.keep(parts), ...this.endEarly()];
      yield parts.filter(({ type }) => type !== "error");
      yield this.relay.abandon();
      throw error;
    }
    yield this.keep(await this.relay.close());
  }

  /** Leaves out the calls and the finish of a reply that is retried. */
  forClient(parts: ReplyPart[]): ReplyPart[] {
    return this.needsRetry ? parts.filter((part) => part.type !== "finish" && !this.codec.isOfCall(part)) : parts;
  }

  /** Ends a reply that the provider has not: a runaway that we stopped, or one whose call the server could not parse. */
  private endEarly(): ReplyPart[] {
    this.hasFailed = false;
    return this.keep([
      ...closingParts(this.parts),
      this.relay.seen.has("call") && !this.needsRetry ? RECOVERED : STOPPED,
    ]);
  }

  private observe(part: ReplyPart): void {
    this.hasText ||= textIn(part).trim() !== "";
    this.hasOtherContent ||= !PLAIN_PART.test(part.type);
    this.hasFailed ||= part.type === "error" || (part.type === "finish" && part.finishReason.unified === "error");
    if (part.type === "tool-call" && part.providerExecuted) this.unfinishedProviderCalls.add(part.toolCallId);
    if (part.type === "tool-result") this.unfinishedProviderCalls.delete(part.toolCallId);
  }

  private keep(parts: ReplyPart[]): ReplyPart[] {
    this.reportCalls();
    for (const part of parts) {
      if (part.type === "finish") this.finish = part;
      else if (part !== KEEP_ALIVE && part.type !== "stream-start") this.parts.push(part);
    }
    return this.forClient(parts);
  }
}

/** The content of all the replies, apart from that of the one which was `sent` already. */
export function joinReplies({ replies }: RetryResult<SdkAttempt>, isStreamed: boolean, sent?: SdkAttempt): ReplyPart[] {
  let shown = "";
  return replies.flatMap(({ attempt, ending }, at) => {
    const parts = attempt === sent ? [] : attempt.forClient(attempt.parts);
    const unsent = at === replies.length - 1 ? parts : withoutSignedReasoning(parts);
    const joined = asNewParagraph([...unsent, ...textBlock(ending, isStreamed)], shown);
    shown += attempt.relay.text + ending;
    return joined;
  });
}

/** A provider's signature on reasoning holds only for the reply that it came with. */
function withoutSignedReasoning(parts: ReplyPart[]): ReplyPart[] {
  const isReasoning = ({ type }: ReplyPart): boolean => type.startsWith("reasoning");
  const isSigned = parts.some((part) => isReasoning(part) && "providerMetadata" in part && part.providerMetadata);
  return isSigned ? parts.filter((part) => !isReasoning(part)) : parts;
}

export function joinFinishes({ replies }: RetryResult<SdkAttempt>): Finish {
  const finishes = replies.map(({ attempt }) => attempt.finish as Finish);
  const counted = finishes.filter((finish) => finish.usage !== STOPPED.usage).map(({ usage }) => usage);
  const last = finishes.at(-1) as Finish;
  const hasLostCalls = replies.at(-1)?.attempt.needsRetry && last.finishReason.unified === "tool-calls";
  return {
    ...last,
    usage: counted[0] ? counted.reduce((earlier, later) => sumUsage(earlier, later, "outputTokens")) : last.usage,
    finishReason: hasLostCalls ? { ...last.finishReason, unified: "stop" } : last.finishReason,
  };
}

function textBlock(text: string, isStreamed: boolean): ReplyPart[] {
  const id = "tool-repair";
  if (text === "") return [];
  if (!isStreamed) return [{ type: "text", text }];
  return [
    { type: "text-start", id },
    { type: "text-delta", id, delta: text },
    { type: "text-end", id },
  ];
}

/** The SDK joins the texts of a step with nothing between them. */
function asNewParagraph(parts: ReplyPart[], before: string): ReplyPart[] {
  const first = parts.find((part) => textIn(part) !== "");
  if (!first || !/\S/.test(before.slice(-1)) || /^\s/.test(textIn(first))) return parts;
  const field = first.type === "text" ? "text" : "delta";
  return parts.with(parts.indexOf(first), { ...first, [field]: `\n\n${textIn(first)}` });
}
