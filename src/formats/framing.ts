// How a stream of bytes holds its events.
import { createParser } from "eventsource-parser";
import type { EventData } from "./json-body.ts";

const [LF, CR] = [10, 13];
const decoder = new TextDecoder();
const encoder = new TextEncoder();

export function joinBytes(pieces: Uint8Array[]): Uint8Array {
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

export interface Framing {
  splitter(): EventSplitter;
  dataOf(event: Uint8Array): string;
  print(data: EventData): Uint8Array;
  /** Follows the last event. */
  ending?: Uint8Array;
}

export const SERVER_SENT_EVENTS: Framing = { splitter: () => new EventSplitter(), dataOf, print: printEvent };

export const CHAT_EVENTS: Framing = { ...SERVER_SENT_EVENTS, ending: encoder.encode("data: [DONE]\n\n") };

export const JSON_LINES: Framing = {
  splitter: () => new EventSplitter(true),
  dataOf: (line) => decoder.decode(line).trim(),
  print: (data) => encoder.encode(`${JSON.stringify(data)}\n`),
};
