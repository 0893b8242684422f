// Runs the retry loop for the APIs that are spoken over HTTP. The client gets one ordinary response, streamed or not.

import { PARSE_ERROR_STATUSES, readParseError } from "../engine/replies/parse-errors.ts";
import { withoutRunaway } from "../engine/replies/runaway.ts";
import { MAX_RETRIES } from "../session/modes.ts";
import { dig, isRecord } from "../util/values.ts";
import { type ByteSource, JSON_LINES, onBytes, relayEvents, streamOf, WHOLE_BODY } from "./byte-stream.ts";
import { type Failure, isTemporaryStatus, REASONS, streamErrorOf } from "./failure.ts";
import type { Assembler, Format } from "./format.ts";
import { type EventData, editJson, parseData } from "./json.ts";
import { asEventStream } from "./parse-errors.ts";
import { type RelayCallbacks, reportError, type Served } from "./parts.ts";
import { MAX_HELD_BYTES } from "./relay.ts";
import { editsForStrictProviders, type ModelRequest, toolNamesIn } from "./request.ts";
import { Attempt, keepAliveUntil, retry, sumUsage } from "./retry.ts";

/** Our keep-alive events stop the client's own timer from firing, so a retry needs a time limit here. */
const RETRY_TIMEOUT_MILLISECONDS = 30 * 60_000;

export type ModelResponse = Pick<Response, "status" | "headers"> & { body: ReadableStream<Uint8Array> };

type BodyReader = ByteSource & { cancel(): Promise<void> };

/** What is kept of a request while its reply is read. The parsed history is left out to save memory. */
type RequestSummary = Pick<ModelRequest, "format" | "wantsStream" | "hasChoices" | "codecFor">;

export interface Tokens {
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
}

/** What the caller provides for one request of its client. */
export interface RetryContext {
  request: RequestSummary;
  /** The provider adds the request's input to a conversation that it stores, so the request cannot be repeated. */
  addsToConversation: boolean;
  /** The request's body as it went to the model. */
  body(): string;
  /** Sends a retry. The response's body must be decompressed. */
  send(body: string, signal: AbortSignal): Promise<ModelResponse>;
  /** Called once for each reply. `onCall` is called only for a call that is blocked or goes to the client. */
  callbacksFor(canRetry: boolean): RelayCallbacks;
  /** Called for each reply that is retried. */
  onRetry(tokens: Tokens, served: Served): void;
  /** Called once with all the replies, before the client has the end of the response. */
  onFinished(attempts: readonly HttpAttempt[], failure?: Failure): void;
}

/** One reply over HTTP. Beside relaying its bytes, it keeps the reply in the API's own shape for a retry. */
export class HttpAttempt extends Attempt<Uint8Array> {
  readonly assembler: Assembler;
  private readonly format: Format;
  private body: EventData | undefined;
  private streamedBytes = 0;
  private hasLostConnection = false;

  constructor(
    { format, codecFor }: RequestSummary,
    readonly isStream: boolean,
    callbacks: RelayCallbacks,
  ) {
    super(onBytes(codecFor(isStream), isStream ? format.framing : WHOLE_BODY), callbacks);
    this.format = format;
    this.assembler = format.newAssembler();
  }

  /** The reply with the relay's changes, as it would have come without streaming. */
  get reply(): EventData {
    return this.body ?? this.assembler.whole();
  }

  get hasFailed(): boolean {
    return this.hasLostConnection || this.codec.errorEvent?.() !== undefined;
  }

  get isComplete(): boolean {
    const { seen } = this.relay;
    const hasFinished = this.body ? seen.size > 0 : seen.has("finish") || seen.has("end");
    return (hasFinished || this.relay.hasStoppedRunaway) && !this.hasFailed && this.streamedBytes <= MAX_HELD_BYTES;
  }

  /** Returns the body to send on, which is the same object if nothing changes. */
  async readBody(body: Uint8Array): Promise<Uint8Array> {
    const checked = [...(await this.relay.push(body)), ...(await this.relay.close())].at(-1) ?? body;
    this.body = parseData(WHOLE_BODY.dataOf(checked));
    this.reportCalls();
    return checked;
  }

  /** Yields the events that the relay lets go, a batch at a time. */
  async *readStream(source: BodyReader): AsyncGenerator<Uint8Array[]> {
    const read: ByteSource["read"] = () =>
      source.read().catch((error) => {
        this.hasLostConnection = !this.relay.seen.has("end");
        throw error;
      });
    for await (const batch of relayEvents({ read }, this.relay, this.format.framing)) {
      for (const event of batch) this.assemble(event);
      this.reportCalls();
      yield batch;
      if (!this.relay.hasStoppedRunaway) continue;
      // The server stops generating when its connection is closed.
      await source.cancel().catch(() => {});
      yield this.assembler.closeBlocks(this.reply).map(this.format.framing.print);
      return;
    }
  }

  private assemble(event: Uint8Array): void {
    this.streamedBytes += event.length;
    if (this.streamedBytes > MAX_HELD_BYTES) return;
    try {
      const text = this.format.framing.dataOf(event);
      const data = text.startsWith("{") && parseData(text);
      if (data) this.assembler.add(data);
    } catch (error) {
      reportError(this.callbacks, "assemble", error);
    }
  }
}

/** Some providers label a stream wrongly or not at all, and some answer a request for a stream with plain JSON. */
export function isStreamed({ headers }: ModelResponse, { wantsStream, format }: RequestSummary): boolean {
  const type = headers.get("content-type") ?? "";
  if (/event-stream|ndjson/i.test(type)) return true;
  return wantsStream && (!/json/i.test(type) || format.framing === JSON_LINES);
}

/** One of several alternative replies cannot be retried by itself. */
const maxRetriesOf = ({ request }: RetryContext): number => (request.hasChoices ? 0 : MAX_RETRIES);

function firstAttempt(context: RetryContext, isStream: boolean): HttpAttempt {
  return new HttpAttempt(context.request, isStream, context.callbacksFor(maxRetriesOf(context) > 0));
}

/** What the client gets, with status 200, in place of a response that we have changed. */
interface NewBody {
  body: Uint8Array;
  contentType?: string;
}

/**
 * Checks a response that was not streamed. That may be an error in which the server reports that it could not parse the
 * model's call. Returns `undefined` if nothing changes.
 */
export async function checkBody(
  status: number,
  sent: Uint8Array,
  context: RetryContext,
  signal: AbortSignal,
): Promise<NewBody | Failure | undefined> {
  if (status !== 200 && !isParseError(status, sent)) return undefined;
  const first = firstAttempt(context, false);
  let body = await first.readBody(sent);
  if (first.needsRetry) {
    const result = await retryAndJoin(first, context, signal);
    if ("reason" in result) return result;
    body = WHOLE_BODY.print(result.joined);
  } else context.onFinished([first]);
  if (body === sent) return undefined;
  if (status === 200) return { body };
  const { wantsStream, format } = context.request;
  if (!wantsStream) return { body, contentType: WHOLE_BODY.contentType };
  const events = asEventStream(parseData(WHOLE_BODY.dataOf(body)) ?? {}, format);
  return { body: await bytesOf(events), contentType: events.type };
}

function isParseError(status: number, body: Uint8Array): boolean {
  return PARSE_ERROR_STATUSES.includes(status) && readParseError(WHOLE_BODY.dataOf(body)) !== undefined;
}

/** Checks a streamed response. Text goes on as it comes, and events that need no change pass byte for byte. */
export function checkStream(body: ReadableStream<Uint8Array>, context: RetryContext): ReadableStream<Uint8Array> {
  const [source, first, cancelled] = [body.getReader(), firstAttempt(context, true), new AbortController()];
  return streamOf(checkEvents(source, first, context, cancelled.signal), (reason) => {
    // A call that nobody will run is neither checked nor recorded.
    first.relay.abandon();
    cancelled.abort();
    return source.cancel(reason);
  });
}

async function* checkEvents(
  source: BodyReader,
  first: HttpAttempt,
  context: RetryContext,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array[]> {
  const { dataOf, print, ending } = context.request.format.framing;
  const { seen } = first.relay;
  const withoutCallsOrFinish = (event: Uint8Array): EventData[] => {
    const data = parseData(dataOf(event));
    return data ? first.assembler.withoutCallsOrFinish(data) : [];
  };
  let hadEnded = false;
  try {
    for await (const batch of first.readStream(source)) {
      // A client may send its next request as soon as it has the last event, so the reply is reported before that.
      if (seen.has("end") && !hadEnded && !first.needsRetry) context.onFinished([first]);
      hadEnded = seen.has("end");
      // The calls of a reply that failed were never checked, and some clients would run them all the same.
      const dropsCalls = first.needsRetry || (first.hasFailed && seen.has("call"));
      yield dropsCalls ? batch.flatMap(withoutCallsOrFinish).map(print) : batch;
    }
  } catch (error) {
    // If the connection breaks after the reply is complete, the retry goes ahead.
    if (!first.needsRetry || first.hasFailed) throw error;
  }
  if (!first.needsRetry && !hadEnded) context.onFinished([first]);
  // The client has received the provider's error, and deals with it as it would without us.
  if (!first.needsRetry || first.hasFailed) return;

  const result = yield* keepAliveUntil(retryAndJoin(first, context, signal), () => {
    const event = first.codec.keepAlive?.();
    return event && [event];
  });
  if ("reason" in result) {
    const error = streamErrorOf(result, first.reply.id);
    // The retry broke off without a word, so this response does too. Clients then send their request again.
    if (!error) throw new Error(result.reason);
    yield first.assembler.failWith(error).map(print);
    return;
  }
  // OpenAI's SDK refuses a stream whose id changes.
  const events = first.assembler.endWith({ ...result.joined, id: first.reply.id });
  yield [...events.map(print), ...(ending ? [ending] : [])];
}

/** Retries after a first reply that needs it, and returns the one reply, or the failure, that the client gets. */
async function retryAndJoin(
  first: HttpAttempt,
  context: RetryContext,
  signal: AbortSignal,
): Promise<{ joined: EventData } | Failure> {
  const { format } = context.request;
  const { replies, failure, passesFailureOn } = await retry<string, HttpAttempt>(first, {
    request: context.body(),
    maxRetries: maxRetriesOf(context),
    signal,
    canClientResend: !first.isStream && !context.addsToConversation,
    retryRequest(body, attempt) {
      const next = retryBody(body, attempt, context.request);
      context.onRetry(tokensOf(attempt.reply, format), attempt.served);
      return next;
    },
    send: (body, canRetry) => sendRetry(body, context.callbacksFor(canRetry), context, signal),
  });
  const attempts = replies.map(({ attempt }) => attempt);
  context.onFinished(attempts, failure);
  if (failure && passesFailureOn) return failure;
  const joined = replies
    .map(({ attempt: { reply, needsRetry, blockedCalls }, ending }) =>
      needsRetry ? format.asText(reply, ending, blockedCalls) : reply,
    )
    .reduceRight((later, earlier, at) => joinReplies(earlier, later, format, at === 0 && first.isStream));
  return { joined };
}

/** A copy without the repeated text. Reasoning that ran away is left out whole, since it may be signed. */
function withoutRunaways(value: unknown): unknown {
  if (typeof value === "string") return withoutRunaway(value);
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withoutRunaways(each)]));
  if (!Array.isArray(value)) return value;
  return value.flatMap((item) => {
    const kept = withoutRunaways(item);
    const isReasoning = /^(thinking|reasoning)/.test(String(dig(item, "type")));
    return isReasoning && JSON.stringify(kept) !== JSON.stringify(item) ? [] : [kept];
  });
}

function retryBody(body: string, attempt: HttpAttempt, { format }: RequestSummary): string {
  const { withheldText, blockedCalls } = attempt;
  const reply = blockedCalls.size > 0 ? attempt.reply : (withoutRunaways(attempt.reply) as EventData);
  const asWritten = withheldText ? format.asText(reply, withheldText) : reply;
  const request = JSON.parse(body);
  const next = editJson(body, format.editsForRetry(request, asWritten, attempt));
  const { history } = format.read(parseData(next) ?? {});
  return editJson(next, editsForStrictProviders(history, toolNamesIn(format.read(request))));
}

async function sendRetry(
  body: string,
  callbacks: RelayCallbacks,
  { send, request }: RetryContext,
  signal: AbortSignal,
): Promise<HttpAttempt | Failure> {
  const timeLimit = AbortSignal.timeout(RETRY_TIMEOUT_MILLISECONDS);
  let response: ModelResponse | undefined;
  try {
    response = await send(body, AbortSignal.any([signal, timeLimit]));
    const attempt = new HttpAttempt(request, response.status === 200 && isStreamed(response, request), callbacks);
    if (response.status !== 200) return await readError(response, attempt);
    if (attempt.isStream) for await (const _batch of attempt.readStream(response.body.getReader()));
    else await attempt.readBody(await bytesOf(response.body));
    return attempt.isComplete ? attempt : { reason: REASONS.incomplete, error: attempt.codec.errorEvent?.() };
  } catch {
    return { reason: REASONS.connection, isTemporary: !response && !timeLimit.aborted };
  }
}

/** If a parse error is not replaced, the model has had its tries, so the request is not sent again. */
async function readError(response: ModelResponse, attempt: HttpAttempt): Promise<HttpAttempt | Failure> {
  const { status, headers } = response;
  const body = await bytesOf(response.body);
  const isAboutCall = isParseError(status, body);
  if (isAboutCall) await attempt.readBody(body);
  if (attempt.relay.hasReplacedError) return attempt;
  const isTemporary = isTemporaryStatus(status) && !isAboutCall;
  const error = parseData(WHOLE_BODY.dataOf(body));
  return { reason: REASONS.status(status), error, status, headers, body, isTemporary };
}

async function bytesOf(body: BodyInit): Promise<Uint8Array> {
  return new Uint8Array(await new Response(body).arrayBuffer());
}

function tokensOf(reply: EventData, { usage: { at, input, output } }: Format): Tokens {
  const sumOf = (fields: readonly string[]): number | undefined => {
    const counts = fields.map((field) => dig(at ? reply[at] : reply, field)).filter((each) => typeof each === "number");
    return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : undefined;
  };
  return { inputTokens: sumOf(input), outputTokens: sumOf([output]) };
}

function joinReplies(earlier: EventData, later: EventData, format: Format, isEarlierSent: boolean): EventData {
  const { at, input, output } = format.usage;
  const joined = format.join(earlier, later, isEarlierSent);
  if (!at) {
    const counts = Object.entries(earlier).filter(([field]) => [...input, output].includes(field));
    return sumUsage(Object.fromEntries(counts), joined, output);
  }
  const [before, after] = [earlier[at], joined[at]];
  return { ...joined, [at]: isRecord(before) && isRecord(after) ? sumUsage(before, after, output) : (before ?? after) };
}
