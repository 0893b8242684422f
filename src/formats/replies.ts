// Whole replies in their API's own shape: how they are put together, sent back, and joined into one response.
import { dig, isRecord, listOf } from "../util/values.ts";
import type { Framing } from "./framing.ts";
import { sumOfCounts } from "./held-reply.ts";
import type { EventData } from "./json-body.ts";
import type { JsonEdit } from "./json-edits.ts";

/** Follows one streamed reply, as the stream layer gives it. */
export interface Assembly {
  add(event: EventData): void;
  /** The reply as it would have come without streaming. */
  whole(): EventData;
  /** Takes the calls and the finish out of an event, so that more can follow. */
  withoutEnding(event: EventData): EventData[];
  /** The events that complete the stream as `joined`, which begins with what this reply holds beside its calls. */
  endWith(joined: EventData): EventData[];
}

/** What the model is told of a reply that is sent back. */
export interface Answers {
  toCall(id: string): string;
  /** For a reply with no call. */
  toText: string | undefined;
}

export interface ReplyFormat {
  framing: Framing;
  /** Where a reply counts its tokens. The input is the sum of its fields. */
  usage: { at?: "usage"; input: readonly string[]; output: string };
  assemble(): Assembly;
  /** Drops the calls, and adds text. Of several choices, it changes only those that hold a call in `stopped`. */
  asText(reply: EventData, text: string, stopped?: ReadonlyMap<string, unknown>): EventData;
  /** The later reply, with the content of the earlier one before its own. */
  join(earlier: EventData, later: EventData): EventData;
  /** Makes a request into the next one. */
  sendBack(request: EventData, reply: EventData, answers: Answers): JsonEdit[];
}

export interface Tokens {
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
}

export function tokensOf(reply: EventData, { usage: { at, input, output } }: ReplyFormat): Tokens {
  const sumOf = (fields: readonly string[]): number | undefined => {
    const counts = fields.map((field) => dig(at ? reply[at] : reply, field)).filter((each) => typeof each === "number");
    return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : undefined;
  };
  return { inputTokens: sumOf(input), outputTokens: sumOf([output]) };
}

/** Output tokens are summed. Input tokens are the later request's, since agents read them as the size of their context. */
export function joinReplies(earlier: EventData, later: EventData, format: ReplyFormat): EventData {
  const { at, output } = format.usage;
  const joined = format.join(earlier, later);
  const [before, after] = at ? [earlier[at], joined[at]] : [earlier, joined];
  if (!isRecord(before) || !isRecord(after)) return at && before ? { ...joined, [at]: before } : joined;
  const usage = { ...after };
  for (const field of [output, `${output}_details`, "cost"]) usage[field] = sumOfCounts(before[field], after[field]);
  if (typeof after.total_tokens === "number") usage.total_tokens = sumOfCounts(before[output], after.total_tokens);
  return at ? { ...joined, [at]: usage } : usage;
}

/** Numbers the blocks of a reply anew as its calls are taken out. */
export class Renumbering {
  private readonly dropped = new Set<unknown>();

  constructor(private readonly field: string) {}

  keep(event: EventData, isOfCall: boolean): EventData[] {
    const index = event[this.field];
    if (typeof index !== "number") return isOfCall ? [] : [event];
    if (isOfCall) this.dropped.add(index);
    if (this.dropped.has(index)) return [];
    return [{ ...event, [this.field]: index - [...this.dropped].filter((each) => Number(each) < index).length }];
  }
}

export function recordsIn(list: unknown): EventData[] {
  return listOf(list).filter(isRecord);
}
