// Runs the retry loop within one step of the AI SDK, which receives all the replies as one.

import { MAX_RETRIES } from "../../session/modes.ts";
import type { RelayCallbacks } from "../parts.ts";
import { Attempt, type Failure, keepAliveUntil, retry, sumUsage } from "../retry.ts";
import { KEEP_ALIVE, PartCodec } from "./codec.ts";
import { type CallOptions, type OfType, type Prompt, type ReplyPart, retryMessages } from "./request.ts";

type Parts = AsyncIterable<ReplyPart> | Iterable<ReplyPart>;
type Finish = OfType<ReplyPart, "finish">;

const PLAIN_PART = /^(text|reasoning(?!-file)|stream-start|response-metadata|finish|raw|ping)/;

function textIn(part: ReplyPart): string {
  return part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : "";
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
    private readonly params: CallOptions,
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
      }
    } catch (error) {
      yield this.relay.abandon();
      throw error;
    }
    yield this.keep(await this.relay.close());
  }

  /** Leaves out the calls and the finish of a reply that is retried. */
  forClient(parts: ReplyPart[]): ReplyPart[] {
    return this.needsRetry ? parts.filter((part) => part.type !== "finish" && !this.codec.isOfCall(part)) : parts;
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

/** What the middleware provides for one step. */
export interface SdkRetryContext {
  prompt: Prompt;
  isStreamed: boolean;
  signal: AbortSignal | undefined;
  send(prompt: Prompt): Promise<Parts>;
  newAttempt(canRetry: boolean): SdkAttempt;
}

/** Yields the parts of one step. Those of the first reply go out as they come, and those of retries at the end. */
export async function* checkParts(source: Parts, context: SdkRetryContext): AsyncGenerator<ReplyPart> {
  const first = context.newAttempt(true);
  for await (const parts of first.read(source)) yield* parts;
  if (!first.needsRetry) return;

  let hasProgressed = false;
  async function send(prompt: Prompt, canRetry: boolean): Promise<SdkAttempt | Failure> {
    const attempt = context.newAttempt(canRetry);
    try {
      for await (const _parts of attempt.read(await context.send(prompt))) hasProgressed = true;
      if (attempt.finish && !attempt.hasFailed) return attempt;
      return { kind: "incomplete", error: attempt.parts.find((part) => part.type === "error")?.error };
    } catch (error) {
      const status = (error as { statusCode?: unknown } | undefined)?.statusCode;
      return typeof status === "number" ? { kind: "status", status, error } : { kind: "other", error };
    }
  }
  const transport = { request: context.prompt, maxRetries: MAX_RETRIES, retryRequest, send };
  const { replies } = yield* keepAliveUntil(retry(first, transport, context.signal), () => {
    // The caller's own time limit between chunks must still fire if a retry hangs.
    const event = hasProgressed ? first.codec.keepAlive() : undefined;
    hasProgressed = false;
    return event;
  });
  context.signal?.throwIfAborted();

  let shown = "";
  for (const { attempt, ending } of replies) {
    const unsent = attempt === first ? [] : attempt.forClient(attempt.parts);
    yield* asNewParagraph([...unsent, ...textBlock(ending, context.isStreamed)], shown);
    shown += attempt.relay.text + ending;
  }
  yield joinFinishes(replies.map(({ attempt }) => attempt));
}

function retryRequest(prompt: Prompt, attempt: SdkAttempt): Prompt {
  const asWritten: ReplyPart[] = [...attempt.parts, { type: "text", text: attempt.withheldText }];
  return [...prompt, ...retryMessages(asWritten, attempt, [...attempt.blockedCalls.values()])];
}

function joinFinishes(attempts: readonly SdkAttempt[]): Finish {
  const finishes = attempts.map(({ finish }) => finish as Finish);
  const last = finishes.at(-1) as Finish;
  const hasLostCalls = attempts.at(-1)?.needsRetry && last.finishReason.unified === "tool-calls";
  return {
    ...last,
    usage: finishes.map(({ usage }) => usage).reduce((earlier, later) => sumUsage(earlier, later, "outputTokens")),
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
