// A reply that is blocked goes back to the model with its notes, and all the replies are joined into one.

import { Attempt } from "./attempt.ts";
import { JSON_LINES } from "./byte-stream.ts";
import { joinReplies, type Tokens, tokensOf } from "./format.ts";
import { endingOf, MOST_TRIES } from "./held-reply.ts";
import { type EventData, editJson, parseData } from "./json.ts";
import { type RelayCallbacks, reportError, type Served } from "./parts.ts";
import { editsForStrictProviders, type ReplyReading } from "./request.ts";

/** The client's own timer is kept quiet meanwhile, so there has to be one here. */
const MINUTES_FOR_A_TRY = 30;

export type ModelResponse = Pick<Response, "status" | "headers"> & { body: ReadableStream<Uint8Array> | null };

/** The caller's side of one client request. */
export interface Asking {
  request: ReplyReading;
  /** The request as it went to the model. */
  body(): string;
  /** Sends another, and gives a response whose body is unpacked. */
  send(body: string, signal: AbortSignal): Promise<ModelResponse>;
  /**
   * For each reply. `onCall` hears of a call only if it is blocked or goes out. Where a blocked reply's `content` is
   * shortened, its held text is shown only if the response ends with no call.
   */
  callbacksFor(canAsk: boolean): RelayCallbacks;
  /** Told of each reply that is sent back. */
  onRetry?(tokens: Tokens, served: Served): void;
  /** Told before the client has the end of the response. `failure` says why a request of ours brought no reply. */
  onSettled?(attempts: readonly Attempt[], failure?: string): void;
}

/** Some providers label a stream wrongly or not at all, and some answer a request for a stream with plain JSON. */
export function isStreamed({ headers }: ModelResponse, { wantsStream, format }: ReplyReading): boolean {
  const type = headers.get("content-type") ?? "";
  if (/event-stream|ndjson/i.test(type)) return true;
  return wantsStream && (!/json/i.test(type) || format.replies.framing === JSON_LINES);
}

const mayAsk = ({ request }: Asking, tries: number): boolean => tries < MOST_TRIES && !request.hasChoices;

export function startAttempt(asking: Asking, tries = 0): Attempt {
  return new Attempt(asking.request, asking.callbacksFor(mayAsk(asking, tries)));
}

function nextRequest(text: string, attempt: Attempt, { format }: ReplyReading): string {
  const { asText, sendBack } = format.replies;
  const { reply, note, withheld } = attempt;
  const answers = { toCall: (id: string): string => attempt.answerTo(id), toText: note };
  const next = editJson(text, sendBack(JSON.parse(text), withheld ? asText(reply, withheld) : reply, answers));
  return editJson(next, editsForStrictProviders(format.read(parseData(next) ?? {}).history));
}

/** Reads the reply to a request of ours to its end, since one that fails part-way must leave no trace. */
async function ask(body: string, attempt: Attempt, asking: Asking, hangUp: AbortSignal): Promise<string | undefined> {
  try {
    const response = await asking.send(
      body,
      AbortSignal.any([hangUp, AbortSignal.timeout(MINUTES_FOR_A_TRY * 60_000)]),
    );
    if (response.status !== 200 || !response.body) {
      await response.body?.cancel();
      return `the server answered with status ${response.status}`;
    }
    if (!isStreamed(response, asking.request)) await attempt.readBody(await new Response(response.body).text());
    else for await (const _batch of attempt.readStream(response.body.getReader()));
    return attempt.isWhole ? undefined : "the server's reply broke off";
  } catch {
    return "the connection to the server failed";
  }
}

function joined(attempts: readonly Attempt[], failure: string | undefined, { format }: ReplyReading): EventData {
  const replies = attempts.map((attempt, at) => {
    const { reply, isSentBack, stopped } = attempt;
    return isSentBack
      ? format.replies.asText(reply, endingOf(attempt, attempts.slice(at + 1), failure), stopped)
      : reply;
  });
  return replies.reduce((earlier, later) => joinReplies(earlier, later, format.replies));
}

/** Goes on from a reply that is sent back, and gives the one reply that the client gets. */
export async function askAgain(first: Attempt, asking: Asking, hangUp: AbortSignal): Promise<EventData> {
  const { request } = asking;
  const attempts = [first];
  let [last, body] = [first, asking.body()];
  let failure: string | undefined;
  while (last.isSentBack && mayAsk(asking, attempts.length - 1) && !hangUp.aborted) {
    try {
      body = nextRequest(body, last, request);
    } catch (error) {
      reportError(last.callbacks, "ask again", error);
      break;
    }
    asking.onRetry?.(tokensOf(last.reply, request.format.replies), last.served);
    const next = startAttempt(asking, attempts.length);
    failure = await ask(body, next, asking, hangUp);
    if (failure) break;
    attempts.push(next);
    last = next;
  }
  asking.onSettled?.(attempts, failure);
  return joined(attempts, failure, request);
}
