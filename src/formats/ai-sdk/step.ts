// Runs one step of the AI SDK through the retry loop. The SDK receives all the replies as one.

import type { APICallError } from "ai";
import { MAX_RETRIES } from "../../session/modes.ts";
import { type Failure, REASONS } from "../failure.ts";
import { keepAliveUntil, retry, type Transport } from "../retry.ts";
import { parseErrorIn } from "./codec.ts";
import { type Finish, joinFinishes, joinReplies, type Parts, type SdkAttempt } from "./reply.ts";
import {
  type CallOptions,
  type Generated,
  type Model,
  type Prompt,
  type ReplyPart,
  retryMessages,
  type Streamed,
  type StreamPart,
} from "./request.ts";

/** What the middleware provides for one step. */
export interface Step {
  params: CallOptions;
  newAttempt(canRetry: boolean, isStreamed: boolean): SdkAttempt;
  /** Called for each part on its way to the SDK. */
  annotate(part: ReplyPart): ReplyPart;
}

/** How the requests of one step are sent. */
interface Sender {
  isStreamed: boolean;
  signal: AbortSignal | undefined;
  /** Sends the request when its first part is read, so that the attempt also sees an error that the request throws. */
  send(prompt: Prompt): Parts;
}

/** Runs one step of `generateText`. */
export async function generate(step: Step, model: Model): Promise<Generated> {
  const { params } = step;
  let last: Generated | undefined;
  async function* send(prompt: Prompt): AsyncGenerator<ReplyPart> {
    last = await model.doGenerate({ ...params, prompt });
    const { response, content, finishReason, usage, providerMetadata } = last;
    yield { type: "response-metadata", modelId: response?.modelId };
    yield* content;
    yield { type: "finish", finishReason, usage, providerMetadata };
  }
  const parts = await checkWhole(send(params.prompt), step, { send, isStreamed: false, signal: params.abortSignal });
  const { type: _type, ...finish } = parts.pop() as Finish;
  const content = parts.filter(({ type }) => !/^(response-metadata|tool-input-)/.test(type));
  return { warnings: [], ...last, ...finish, content: content as Generated["content"] };
}

/** Runs one step of `streamText`. */
export async function stream(step: Step, model: Model): Promise<Streamed> {
  const { params } = step;
  const cancelled = new AbortController();
  const signal = AbortSignal.any([cancelled.signal, ...(params.abortSignal ? [params.abortSignal] : [])]);
  async function* send(prompt: Prompt): AsyncGenerator<ReplyPart> {
    yield* partsIn((await model.doStream({ ...params, prompt, abortSignal: signal })).stream, cancelled.signal);
  }
  const sender = { send, isStreamed: true, signal };
  let first: Streamed | undefined;
  let parts: Iterator<ReplyPart> | AsyncIterator<ReplyPart>;
  try {
    first = await model.doStream(params);
    parts = checkStream(partsIn(first.stream, cancelled.signal), step, sender);
  } catch (error) {
    if (!parseErrorIn(error)) throw error;
    // The whole step is read before a stream is returned, so that an error is still thrown where the SDK expects it.
    const failed = { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(error) }) };
    const start: ReplyPart = { type: "stream-start", warnings: [] };
    parts = [start, ...(await checkWhole(failed, step, sender))].values();
  }
  return {
    ...first,
    stream: new ReadableStream<StreamPart>({
      async pull(controller) {
        const next = await parts.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value as StreamPart);
      },
      cancel: (reason) => cancelled.abort(reason),
    }),
  };
}

/** Reads a stream, and cancels it as soon as the signal fires rather than when its next part arrives. */
async function* partsIn(source: ReadableStream<StreamPart>, signal: AbortSignal): AsyncGenerator<StreamPart> {
  const reader = source.getReader();
  const cancel = (): void => void reader.cancel(signal.reason).catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    // A runaway is not read to its end.
    cancel();
  }
}

/** Returns all the parts of a step at once. It throws a retry's error, from which the SDK backs off by itself. */
async function checkWhole(source: Parts, step: Step, sender: Sender): Promise<ReplyPart[]> {
  const first = step.newAttempt(true, sender.isStreamed);
  for await (const _parts of first.read(source));
  if (!first.needsRetry) return [...first.parts, first.finish as Finish].map(step.annotate);
  const result = await retry(first, transportFor(step, sender, true));
  sender.signal?.throwIfAborted();
  if (result.failure && result.passesFailureOn) throw errorOf(result.failure);
  return [...joinReplies(result, sender.isStreamed), joinFinishes(result)].map(step.annotate);
}

/** Yields the parts of the first reply as they come, and those of retries at the end. */
async function* checkStream(source: Parts, step: Step, sender: Sender): AsyncGenerator<ReplyPart> {
  const first = step.newAttempt(true, true);
  for await (const parts of first.read(source)) yield* parts.map(step.annotate);
  if (!first.needsRetry) return;

  const transport = transportFor(step, sender, false);
  // The caller's own time limit between chunks must still fire if a retry hangs.
  const keepAlive = (): ReplyPart | undefined => (transport.isSilent() ? undefined : first.codec.keepAlive());
  const result = yield* keepAliveUntil(retry(first, transport), keepAlive);
  sender.signal?.throwIfAborted();
  const finish = joinFinishes(result);
  if (result.failure && result.passesFailureOn) {
    yield { type: "error", error: errorOf(result.failure) };
    yield { ...finish, finishReason: { unified: "error", raw: undefined } };
  } else yield* [...joinReplies(result, true, first), finish].map(step.annotate);
}

/** `isSilent` tells whether a request is open, and has brought nothing since the last time that it was asked. */
function transportFor(
  step: Step,
  { send, isStreamed, signal }: Sender,
  canClientResend: boolean,
): Transport<Prompt, SdkAttempt> & { isSilent(): boolean } {
  let [isOpen, hasProgressed] = [false, false];
  return {
    request: step.params.prompt,
    maxRetries: MAX_RETRIES,
    signal,
    canClientResend,
    retryRequest(prompt, attempt) {
      const asWritten: ReplyPart[] = [...attempt.parts, { type: "text", text: attempt.withheldText }];
      return [...prompt, ...retryMessages(asWritten, attempt, step.params)];
    },
    async send(prompt, canRetry) {
      const attempt = step.newAttempt(canRetry, isStreamed);
      isOpen = true;
      try {
        for await (const _parts of attempt.read(send(prompt))) hasProgressed = true;
        if (attempt.finish && !attempt.hasFailed) return attempt;
        return { reason: REASONS.incomplete, error: attempt.parts.find((part) => part.type === "error")?.error };
      } catch (error) {
        const { isRetryable, responseHeaders } = (error ?? {}) as Partial<APICallError>;
        const isTemporary = isRetryable === true && !parseErrorIn(error);
        return { reason: REASONS.other, error, headers: new Headers(responseHeaders), isTemporary };
      } finally {
        isOpen = false;
      }
    },
    isSilent() {
      const isSilent = isOpen && !hasProgressed;
      hasProgressed = false;
      return isSilent;
    },
  };
}

function errorOf({ error, reason }: Failure): unknown {
  return error ?? new Error(`tool-repair could not ask again: ${reason}`);
}
