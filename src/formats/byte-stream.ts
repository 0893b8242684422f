// Splits a stream of bytes into events and passes them through the relay, so that unchanged events keep their bytes.
import { createParser } from "eventsource-parser";
import { hasTooManyValues, MAX_JSON_VALUES } from "../util/json-source.ts";
import { type EventData, parseData } from "./json.ts";
import type { Codec, RelayCallbacks } from "./parts.ts";
import { MAX_HELD_BYTES, Relay } from "./relay.ts";

const [LF, CR] = [10, 13];
const decoder = new TextDecoder();
const encoder = new TextEncoder();

function joinBytes(pieces: Uint8Array[]): Uint8Array {
  if (pieces.length === 1) return pieces[0] as Uint8Array;
  const joined = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    joined.set(piece, at);
    at += piece.length;
  }
  return joined;
}

/** Cuts bytes after each blank line. eventsource-parser gives an event's fields but not its bytes, which we pass on. */
class EventSplitter {
  pendingBytes = 0;
  private pending: Uint8Array[] = [];
  private lineIsEmpty = true;
  private previous = LF;

  /** `byLines` makes each line an event. */
  constructor(private readonly byLines = false) {}

  push(chunk: Uint8Array): Uint8Array[] {
    const events: Uint8Array[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      const completesCrLf = byte === LF && this.previous === CR;
      const endsLine = byte === LF || byte === CR;
      // Where a chunk ended within an event's last CRLF, the LF goes on alone.
      const endsEvent = completesCrLf
        ? at === start && this.pendingBytes === 0
        : endsLine && (this.byLines || this.lineIsEmpty);
      this.lineIsEmpty = endsLine;
      if (endsEvent && byte === CR && chunk[at + 1] === LF) at++;
      this.previous = chunk[at] as number;
      if (!endsEvent) continue;
      this.pending.push(chunk.subarray(start, at + 1));
      events.push(this.take());
      start = at + 1;
    }
    if (start < chunk.length) this.pending.push(chunk.subarray(start));
    this.pendingBytes += chunk.length - start;
    return events;
  }

  take(): Uint8Array {
    this.pendingBytes = 0;
    return joinBytes(this.pending.splice(0));
  }
}

function dataOf(event: Uint8Array): string {
  let data = "";
  const parser = createParser({
    onEvent(message): void {
      data = message.data;
    },
  });
  // The last event may lack its blank line.
  parser.feed(`${decoder.decode(event)}\n\n`);
  return data;
}

function printEvent(data: EventData): Uint8Array {
  const name = typeof data.type === "string" ? `event: ${data.type}\n` : "";
  return encoder.encode(`${name}data: ${JSON.stringify(data)}\n\n`);
}

/** How an API writes its events as bytes. */
export interface Framing {
  contentType: string;
  splitter(): EventSplitter;
  dataOf(event: Uint8Array): string;
  print(data: EventData): Uint8Array;
  /** What the API sends after the last event. */
  ending?: Uint8Array;
}

export const SERVER_SENT_EVENTS: Framing = {
  contentType: "text/event-stream",
  splitter: () => new EventSplitter(),
  dataOf,
  print: printEvent,
};

export const CHAT_EVENTS: Framing = { ...SERVER_SENT_EVENTS, ending: encoder.encode("data: [DONE]\n\n") };

/** A response that is not streamed is read as a stream of one event. */
export const WHOLE_BODY: Omit<Framing, "splitter"> = {
  contentType: "application/json",
  dataOf: (body) => decoder.decode(body),
  print: (data) => encoder.encode(JSON.stringify(data)),
};

export const JSON_LINES: Framing = {
  contentType: "application/x-ndjson",
  splitter: () => new EventSplitter(true),
  dataOf: (line) => decoder.decode(line).trim(),
  print: (data) => encoder.encode(`${JSON.stringify(data)}\n`),
};

/** Adapts a codec to raw events. Only an event's bytes are held, and it is parsed again if the reply changes. */
export function onBytes(codec: Codec<EventData>, framing: Omit<Framing, "splitter">): Codec<Uint8Array> {
  const { dataOf, print, ending } = framing;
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
    endWith: (calls) => [...(codec.endWith?.(calls) ?? []).map(print), ...(ending ? [ending] : [])],
    keepAlive() {
      const data = codec.keepAlive?.();
      return data && print(data);
    },
  };
}

export interface ByteSource {
  read(): Promise<{ done: true } | { done: false; value: Uint8Array }>;
}

/** Yields, after each chunk of the source, the events that may go on. */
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
  callbacks: RelayCallbacks,
): ReadableStream<Uint8Array> {
  const source = body.getReader();
  const relay = new Relay(onBytes(codec, SERVER_SENT_EVENTS), callbacks);
  return streamOf(relayEvents(source, relay, SERVER_SENT_EVENTS), (reason) => {
    // A call that nobody will run is neither checked nor recorded.
    relay.abandon();
    return source.cancel(reason);
  });
}
