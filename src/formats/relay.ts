// The relay passes a response on as it streams. It holds back only calls, and text that may be the start of a call. A
// response that fails part-way goes on unchecked, unless its error is a parse error that the caller acts on.
import type { ParseError } from "../engine/types.ts";
import { type Codec, type Part, type RelayCallbacks, reportError } from "./parts.ts";
import { ReplyState } from "./reply-state.ts";

/** Past this much held data, all of it goes on unchecked, and so does the rest of the response. */
export const MAX_HELD_BYTES = 64 * 1024 * 1024;
/** While events are held, a keep-alive event is sent after this much silence. */
export const KEEP_ALIVE_MILLISECONDS = 500;
const EVENT_OVERHEAD_BYTES = 100;

interface Held<Event> {
  event: Event;
  parts: Part[];
  size: number;
}

const isText = (part: Part): boolean => part.kind === "text" || part.kind === "reasoning";

function sizeOfParts(parts: Part[]): number {
  const lengthOf = (part: Part): number =>
    ("text" in part ? part.text : "arguments" in part ? part.arguments : "").length;
  return parts.reduce((size, part) => size + lengthOf(part), EVENT_OVERHEAD_BYTES);
}

/**
 * Takes a response's events and returns those that may go on. Events are held whole and in order, so a response that
 * needs no change comes out exactly as it went in.
 */
export class Relay<Event> {
  /** The kinds of parts that the response has had so far. A call that was recovered from text counts as a call. */
  readonly seen = new Set<Part["kind"]>();
  /** The response's text without what was cut from it. It is set once the response has ended. */
  text = "";
  private held: Held<Event>[] = [];
  private heldBytes = 0;
  private heldTexts = 0;
  private readonly replies = new Map<number, ReplyState>();
  private readonly usedIds = new Set<string>();
  private lastSent = Date.now();
  private isPassingThrough = false;
  /** Whether the server's parse error was replaced by an ordinary end. Whatever follows the error is dropped. */
  hasReplacedError = false;
  /** Whether the reply was a runaway that the caller chose to stop. Whatever follows is dropped. */
  hasStoppedRunaway = false;

  constructor(
    private readonly codec: Codec<Event>,
    private readonly callbacks: RelayCallbacks,
  ) {}

  async push(event: Event): Promise<Event[]> {
    if (this.isPassingThrough) return [event];
    if (this.hasReplacedError || this.hasStoppedRunaway) return [];
    const parts = this.read(event);
    if (!parts) return [...this.passThrough(), event];
    const parseError = this.codec.parseError?.(false);
    const ending = parseError && (await this.replaceError(parseError));
    if (ending) return ending;
    for (const { kind } of parts) this.seen.add(kind);
    const abandoned = parts.some(({ kind }) => kind === "abandon") ? this.abandon() : [];
    for (const part of parts)
      if (part.kind !== "end" && part.kind !== "abandon") await this.replyOf(part.choice).add(part);
    const reply = this.replies.get(parts[0]?.choice ?? 0);
    this.hasStoppedRunaway = reply?.hasNewRunaway === true && (await reply.decideRunaway());
    if (this.hasStoppedRunaway) return [...abandoned, ...this.abandon(), event];
    const ready = this.overtakes(parts) ? this.send([{ event, parts, size: 0 }]) : await this.enqueue(event, parts);
    const events = abandoned.concat(ready);
    return events.length > 0 ? events : this.keepAlive();
  }

  /** Call this when the source has ended. Returns the remaining events. */
  async close(): Promise<Event[]> {
    if (this.hasStoppedRunaway) return [];
    const endsInText = this.seen.size > 0 && [...this.seen].every((kind) => kind === "text" || kind === "reasoning");
    const parseError = endsInText && !this.isPassingThrough && this.codec.parseError?.(true);
    const ending = parseError && (await this.replaceError(parseError));
    if (ending) return ending;
    return this.codec.needsEnd ? this.abandon() : this.decide();
  }

  /** Returns all held events without checking them further, and starts over. */
  abandon(): Event[] {
    const events = this.release(this.held.length);
    for (const reply of this.replies.values()) {
      this.text += reply.text;
      if (reply.hasRecoveredCalls) this.seen.add("call");
    }
    this.replies.clear();
    this.usedIds.clear();
    return events;
  }

  private read(event: Event): Part[] | undefined {
    try {
      return this.codec.read(event);
    } catch (error) {
      return reportError(this.callbacks, "read", error);
    }
  }

  /** Returns the events that end the response in place of the error, or `undefined` if the error is to go on. */
  private async replaceError(error: ParseError): Promise<Event[] | undefined> {
    if (this.seen.has("end") || (error.mayBeAboutHistory && this.callbacks.hasUnparsableCall?.())) return undefined;
    const calls = await this.replyOf().decideParseError(error);
    if (!calls) return undefined;
    this.hasReplacedError = true;
    // The pieces of the call that the server could not finish, and all that came after them, are dropped.
    const firstCall = this.held.findIndex(({ parts }) => parts.some(({ kind }) => kind === "call"));
    if (firstCall >= 0) this.held.length = firstCall;
    if (calls.length === 0) this.seen.delete("call");
    else this.seen.add("call");
    this.seen.add("finish").add("end");
    return [...this.abandon(), ...(this.codec.endWith?.(calls) ?? [])];
  }

  private passThrough(): Event[] {
    this.isPassingThrough = true;
    return this.abandon();
  }

  private async decide(): Promise<Event[]> {
    for (const reply of this.replies.values()) await reply.decide();
    return this.abandon();
  }

  private replyOf(choice = 0): ReplyState {
    const reply = this.replies.get(choice) ?? new ReplyState(this.callbacks, this.usedIds, () => this.codec.served?.());
    this.replies.set(choice, reply);
    return reply;
  }

  private waits(parts: Part[]): boolean {
    return parts.some((part) => this.replyOf(part.choice).holds(part));
  }

  /** Whether text may go out ahead of held calls. White space between calls keeps its place. */
  private overtakes(parts: Part[]): boolean {
    if (!this.codec.textOvertakesCalls || this.held.length === 0 || this.heldTexts > 0) return false;
    return parts.every(isText) && parts.some((part) => "text" in part && part.text.trim()) && !this.waits(parts);
  }

  private async enqueue(event: Event, parts: Part[]): Promise<Event[]> {
    const size = this.codec.sizeOf?.(event) ?? sizeOfParts(parts);
    this.held.push({ event, parts, size });
    this.heldBytes += size;
    if (parts.some(isText)) this.heldTexts++;
    if (parts.some(({ kind }) => kind === "end")) return this.decide();
    const firstWaiting = this.held.findIndex((held) => this.waits(held.parts));
    const events = this.release(firstWaiting < 0 ? this.held.length : firstWaiting);
    const kept = this.heldBytes + this.replyOf(parts[0]?.choice).size;
    return kept > MAX_HELD_BYTES ? events.concat(this.passThrough()) : events;
  }

  private release(count: number): Event[] {
    if (count === 0) return [];
    const released = this.held.splice(0, count);
    for (const { parts, size } of released) {
      this.heldBytes -= size;
      if (parts.some(isText)) this.heldTexts--;
    }
    return this.send(released);
  }

  private send(released: Held<Event>[]): Event[] {
    this.lastSent = Date.now();
    const originals = released.map(({ event }) => event);
    if (![...this.replies.values()].some((reply) => reply.isChanged)) return originals;
    try {
      return released.flatMap(({ event, parts }) => this.codec.write(event, parts, (choice) => this.replyOf(choice)));
    } catch (error) {
      reportError(this.callbacks, "write", error);
      return originals;
    }
  }

  private keepAlive(): Event[] {
    const event = Date.now() - this.lastSent < KEEP_ALIVE_MILLISECONDS ? undefined : this.codec.keepAlive?.();
    if (event === undefined) return [];
    this.lastSent = Date.now();
    return [event];
  }
}

/** Checks the calls and the text of one streamed response. If the source throws, what was held comes first. */
export async function* repairStream<Event>(
  source: AsyncIterable<Event>,
  codec: Codec<Event>,
  callbacks: RelayCallbacks,
): AsyncGenerator<Event> {
  const relay = new Relay(codec, callbacks);
  try {
    for await (const event of source) yield* await relay.push(event);
  } catch (error) {
    yield* relay.abandon();
    throw error;
  }
  yield* await relay.close();
}
