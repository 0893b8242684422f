// Runs the retry loop within one step of the AI SDK, which receives all the replies as one.

import { MAX_RETRIES } from "../../session/modes.ts";
import type { RelayCallbacks } from "../parts.ts";
import { Attempt, describeFailure, type Failure, keepAliveUntil, retry, sumUsage } from "../retry.ts";
import { KEEP_ALIVE, PartCodec, parseErrorIn } from "./codec.ts";
import { type CallOptions, type OfType, type Prompt, type ReplyPart, retryMessages } from "./request.ts";

type Parts = AsyncIterable<ReplyPart> | Iterable<ReplyPart>;
type Finish = OfType<ReplyPart, "finish">;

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

/** Sends a request when its first part is read, so that the attempt also sees an error that the request throws. */
export async function* partsOfRequest(send: () => Promise<Parts>): AsyncGenerator<ReplyPart> {
  yield* await send();
}

/** What the middleware provides for one step. */
export interface SdkRetryContext {
  prompt: Prompt;
  isStreamed: boolean;
  signal: AbortSignal | undefined;
  send(prompt: Prompt): Promise<Parts>;
  newAttempt(canRetry: boolean, isStreamed: boolean): SdkAttempt;
}

/** Yields the parts of one step. Those of the first reply go out as they come, and those of retries at the end. */
export async function* checkParts(source: Parts, context: SdkRetryContext): AsyncGenerator<ReplyPart> {
  const first = context.newAttempt(true, context.isStreamed);
  const unstreamed: ReplyPart[] = [];
  for await (const parts of first.read(source)) {
    if (context.isStreamed) yield* parts;
    else unstreamed.push(...parts);
  }
  if (!first.needsRetry) return yield* unstreamed;

  let hasProgressed = false;
  async function send(prompt: Prompt, canRetry: boolean): Promise<SdkAttempt | Failure> {
    const attempt = context.newAttempt(canRetry, context.isStreamed);
    try {
      for await (const _parts of attempt.read(partsOfRequest(() => context.send(prompt)))) hasProgressed = true;
      if (attempt.finish && !attempt.hasFailed) return attempt;
      return { kind: "incomplete", error: attempt.parts.find((part) => part.type === "error")?.error };
    } catch (error) {
      const status = (error as { statusCode?: unknown } | undefined)?.statusCode;
      return typeof status === "number" ? { kind: "status", status, error } : { kind: "other", error };
    }
  }
  const transport = { request: context.prompt, maxRetries: MAX_RETRIES, retryRequest, send };
  const { replies, failure, passesFailureOn } = yield* keepAliveUntil(retry(first, transport, context.signal), () => {
    // The caller's own time limit between chunks must still fire if a retry hangs.
    const event = hasProgressed ? first.codec.keepAlive() : undefined;
    hasProgressed = false;
    return event;
  });
  context.signal?.throwIfAborted();
  const finish = joinFinishes(replies.map(({ attempt }) => attempt));
  if (failure && passesFailureOn) {
    const error = failure.error ?? new Error(`tool-repair could not ask again: ${describeFailure(failure)}`);
    // `generateText` backs off from the provider's own error, and then repeats the step.
    if (!context.isStreamed) throw error;
    yield { type: "error", error };
    yield { ...finish, finishReason: { unified: "error", raw: undefined } };
    return;
  }

  let shown = "";
  for (const { attempt, ending } of replies) {
    const parts = attempt === first && context.isStreamed ? [] : attempt.forClient(attempt.parts);
    const unsent = attempt === replies.at(-1)?.attempt ? parts : withoutSignedReasoning(parts);
    yield* asNewParagraph([...unsent, ...textBlock(ending, context.isStreamed)], shown);
    shown += attempt.relay.text + ending;
  }
  yield finish;
}

/** A provider's signature on reasoning holds only for the reply that it came with. */
function withoutSignedReasoning(parts: ReplyPart[]): ReplyPart[] {
  const isReasoning = ({ type }: ReplyPart): boolean => type.startsWith("reasoning");
  const isSigned = parts.some((part) => isReasoning(part) && "providerMetadata" in part && part.providerMetadata);
  return isSigned ? parts.filter((part) => !isReasoning(part)) : parts;
}

function retryRequest(prompt: Prompt, attempt: SdkAttempt): Prompt {
  const asWritten: ReplyPart[] = [...attempt.parts, { type: "text", text: attempt.withheldText }];
  return [...prompt, ...retryMessages(asWritten, attempt, [...attempt.blockedCalls.values()], attempt.params)];
}

function joinFinishes(attempts: readonly SdkAttempt[]): Finish {
  const finishes = attempts.map(({ finish }) => finish as Finish);
  const counted = finishes.filter((finish) => finish.usage !== STOPPED.usage).map(({ usage }) => usage);
  const last = finishes.at(-1) as Finish;
  const hasLostCalls = attempts.at(-1)?.needsRetry && last.finishReason.unified === "tool-calls";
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
