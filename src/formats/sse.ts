// Checks a streamed response as bytes.
import { hasTooManyValues, MAX_JSON_VALUES } from "../util/json-size.ts";
import { type Framing, joinBytes, SERVER_SENT_EVENTS } from "./framing.ts";
import { type EventData, parseData } from "./json-body.ts";
import type { Codec, Deciders } from "./parts.ts";
import { MAX_HELD_BYTES, Relay } from "./relay.ts";

/** Only an event's bytes are held, and the few that change are parsed again. */
export function onBytes(codec: Codec<EventData>, { dataOf, print }: Framing): Codec<Uint8Array> {
  return {
    ...codec,
    sizeOf: (event) => event.length,
    read(event) {
      const text = dataOf(event);
      if (text === "[DONE]") return [{ kind: "end" }];
      const data = text === "" ? undefined : parseData(text);
      return data ? codec.read(data) : [];
    },
    write(event, parts, changes) {
      const data = parseData(dataOf(event));
      return data ? codec.write(data, parts, changes).map((each) => (each === data ? event : print(each))) : [event];
    },
    keepAlive() {
      const data = codec.keepAlive?.();
      return data && print(data);
    },
  };
}

export interface ByteSource {
  read(): Promise<{ done: true } | { done: false; value: Uint8Array }>;
}

/** Gives the events that may go on after each chunk. */
export async function* relayEvents(
  source: ByteSource,
  relay: Relay<Uint8Array>,
  framing: Framing,
): AsyncGenerator<Uint8Array[]> {
  const splitter = framing.splitter();
  let isTooLarge = false;
  try {
    for (let read = await source.read(); !read.done; read = await source.read()) {
      if (isTooLarge) {
        yield [read.value];
        continue;
      }
      const ready: Uint8Array[][] = [];
      for (const event of splitter.push(read.value)) {
        // An event that is not parsed may hold a call, so the rest of the reply cannot be judged without it.
        isTooLarge ||= event.length > MAX_JSON_VALUES && hasTooManyValues(framing.dataOf(event));
        ready.push(isTooLarge ? [...relay.abandon(), event] : await relay.push(event));
      }
      isTooLarge ||= splitter.pendingBytes > MAX_HELD_BYTES;
      if (isTooLarge) ready.push(relay.abandon(), [splitter.take()]);
      yield ready.flat();
    }
  } catch (error) {
    yield [...relay.abandon(), splitter.take()];
    throw error;
  }
  const last = splitter.pendingBytes > 0 ? await relay.push(splitter.take()) : [];
  yield last.concat(await relay.close());
}

export function streamOf(
  batches: AsyncGenerator<Uint8Array[]>,
  onCancel: (reason: unknown) => Promise<void>,
): ReadableStream<Uint8Array> {
  let isCancelled = false;
  return new ReadableStream(
    {
      async pull(controller): Promise<void> {
        for (;;) {
          const batch = await batches.next();
          if (isCancelled) return;
          if (batch.done) return controller.close();
          const bytes = joinBytes(batch.value);
          if (bytes.length > 0) return controller.enqueue(bytes);
        }
      },
      cancel(reason): Promise<void> {
        isCancelled = true;
        return onCancel(reason);
      },
    },
    // An error drops what a stream has queued, so nothing is read ahead.
    { highWaterMark: 0 },
  );
}

/** Checks a response of server-sent events. Those that need no change pass byte for byte. */
export function repairEventStream(
  body: ReadableStream<Uint8Array>,
  codec: Codec<EventData>,
  deciders: Deciders,
): ReadableStream<Uint8Array> {
  const source = body.getReader();
  const relay = new Relay(onBytes(codec, SERVER_SENT_EVENTS), deciders);
  return streamOf(relayEvents(source, relay, SERVER_SENT_EVENTS), (reason) => {
    // A call that nobody will run is neither checked nor recorded.
    relay.abandon();
    return source.cancel(reason);
  });
}
