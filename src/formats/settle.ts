// Settles a reply before the client sees its calls, so that the client gets one ordinary response.

import { type Asking, askAgain, startAttempt } from "./ask-again.ts";
import type { Attempt } from "./attempt.ts";
import { type ByteSource, streamOf } from "./byte-stream.ts";
import { type EventData, parseData } from "./json.ts";
import { KEEP_ALIVE_MILLISECONDS } from "./relay.ts";

/** For a response that was not streamed. Gives the same text if nothing changes. */
export async function settleBody(text: string, asking: Asking, hangUp: AbortSignal): Promise<string> {
  const first = startAttempt(asking);
  const repaired = await first.readBody(text);
  if (first.isSentBack) return JSON.stringify(await askAgain(first, asking, hangUp));
  asking.onSettled?.([first]);
  return repaired;
}

const tick = (): Promise<undefined> => new Promise((resolve) => setTimeout(resolve, KEEP_ALIVE_MILLISECONDS));

async function* settleEvents(
  source: ByteSource,
  first: Attempt,
  asking: Asking,
  hangUp: AbortSignal,
): AsyncGenerator<Uint8Array[]> {
  const { format } = asking.request;
  const { dataOf, print, ending } = format.replies.framing;
  const withoutEnding = (event: Uint8Array): EventData[] => {
    const data = parseData(dataOf(event));
    return data ? first.assembly.withoutEnding(data) : [];
  };
  let isSettled = false;
  try {
    for await (const batch of first.readStream(source)) {
      if (first.hasEnded && !first.isSentBack && !isSettled) asking.onSettled?.([first]);
      isSettled = first.hasEnded;
      yield first.losesCalls ? batch.flatMap(withoutEnding).map(print) : batch;
    }
  } catch (error) {
    // The connection may break after the reply's last word, which changes nothing.
    if (!first.isSentBack || first.hasFailed) throw error;
  }
  if (!first.isSentBack && !isSettled) asking.onSettled?.([first]);
  // The client has been told of the provider's error, and deals with it as it would without us.
  if (!first.isSentBack || first.hasFailed) return;

  const settling = askAgain(first, asking, hangUp);
  for (;;) {
    const reply = await Promise.race([settling, tick()]);
    if (reply) {
      // OpenAI's SDK refuses a stream whose id changes.
      const events = first.assembly.endWith({ ...reply, id: first.reply.id });
      return yield [...events.map(print), ...(ending ? [ending] : [])];
    }
    const noOp = first.keepAlive();
    if (noOp) yield [print(noOp)];
  }
}

/** For a streamed response. Text goes on as it comes, and events that need no change pass byte for byte. */
export function settleStream(body: ReadableStream<Uint8Array>, asking: Asking): ReadableStream<Uint8Array> {
  const [source, first, hangUp] = [body.getReader(), startAttempt(asking), new AbortController()];
  return streamOf(settleEvents(source, first, asking, hangUp.signal), (reason) => {
    first.abandon();
    hangUp.abort();
    return source.cancel(reason);
  });
}
