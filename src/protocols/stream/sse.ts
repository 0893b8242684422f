import { createParser } from "eventsource-parser";
import { type EventData, parseData } from "./json-body.ts";
import type { Codec, Deciders } from "./parts.ts";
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

  push(chunk: Uint8Array): Uint8Array[] {
    const events: Uint8Array[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      const completesCrLf = byte === LF && this.previous === CR;
      const endsLine = byte === LF || byte === CR;
      // Where a chunk ended within an event's last CRLF, the LF goes on alone.
      const endsEvent = completesCrLf ? at === start && this.pendingBytes === 0 : endsLine && this.lineIsEmpty;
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

/** Only an event's bytes are held, and the few that change are parsed again. */
function onBytes(codec: Codec<EventData>): Codec<Uint8Array> {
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
      return data
        ? codec.write(data, parts, changes).map((each) => (each === data ? event : printEvent(each)))
        : [event];
    },
    keepAlive() {
      const data = codec.keepAlive?.();
      return data && printEvent(data);
    },
  };
}

async function* relayEvents(
  source: ReadableStreamDefaultReader<Uint8Array>,
  relay: Relay<Uint8Array>,
): AsyncGenerator<Uint8Array[]> {
  const splitter = new EventSplitter();
  let isTooLarge = false;
  try {
    for (let read = await source.read(); !read.done; read = await source.read()) {
      const ready: Uint8Array[][] = isTooLarge ? [[read.value]] : [];
      for (const event of isTooLarge ? [] : splitter.push(read.value)) ready.push(await relay.push(event));
      if (splitter.pendingBytes > MAX_HELD_BYTES) {
        isTooLarge = true;
        ready.push(relay.abandon(), [splitter.take()]);
      }
      yield ready.flat();
    }
  } catch (error) {
    yield [...relay.abandon(), splitter.take()];
    throw error;
  }
  const last = splitter.pendingBytes > 0 ? await relay.push(splitter.take()) : [];
  yield last.concat(await relay.close());
}

/** Checks a response of server-sent events. Those that need no change pass byte for byte. */
export function repairEventStream(
  body: ReadableStream<Uint8Array>,
  codec: Codec<EventData>,
  deciders: Deciders,
): ReadableStream<Uint8Array> {
  const source = body.getReader();
  const relay = new Relay(onBytes(codec), deciders);
  const batches = relayEvents(source, relay);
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
        // A call that nobody will run is neither checked nor recorded.
        relay.abandon();
        return source.cancel(reason);
      },
    },
    // An error drops what a stream has queued, so nothing is read ahead.
    { highWaterMark: 0 },
  );
}
