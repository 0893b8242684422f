// What an HTTP API must provide to be a format.

import type { Call } from "../engine/types.ts";
import type { Decision } from "../session/decision.ts";
import type { OfferedTool, ReplyLimits } from "../session/turn.ts";
import type { Framing } from "./byte-stream.ts";
import type { EventData, JsonEdit } from "./json.ts";
import type { Codec } from "./parts.ts";

export interface CallEntry extends Call {
  kind: "call";
  /** Empty where the format has none. */
  id: string;
  /** It takes no JSON, or belongs to a set of tools that the provider defines. */
  opaque?: boolean;
  /** Gives it another name and other arguments, which must be a JSON object. */
  replaceWith(call: Call): JsonEdit[];
}

export interface ResultEntry {
  kind: "result";
  id: string;
  /** Text, or a list of parts. */
  content: unknown;
  /** Only where the format has a flag for it. */
  failed?: boolean;
  withContent(content: unknown): JsonEdit[];
  /** Turns it into a user message, for when the provider does not know its call. */
  asUserMessage(content: unknown): JsonEdit;
}

/** An assistant message. Its calls are separate entries that follow it. */
export interface AssistantEntry {
  kind: "reply";
  /** The edits that a strict provider needs, since it refuses a blank message or block. */
  editsIfBlank(): JsonEdit[];
}

/** The id of an item that the provider has stored. */
export interface ReferenceEntry {
  kind: "reference";
  id: string;
  remove(): JsonEdit;
}

export type HistoryEntry =
  CallEntry | ResultEntry | AssistantEntry | ReferenceEntry | { kind: "user"; content: unknown };

/** What a format reads in a request. */
export interface RequestParts {
  tools: OfferedTool[];
  limits: ReplyLimits;
  history: HistoryEntry[];
  /** The texts of its system and developer messages. */
  instructions(): string[];
  /** Set by a format whose default is not `stream: false`. */
  wantsStream?: boolean;
  /** The request asks for several alternative replies. */
  hasChoices?: boolean | undefined;
  /** The provider may know tools that this request does not list. */
  hasHiddenTools?: boolean;
  /** The provider keeps the response, and a later request may only name it. */
  isStored?: boolean | undefined;
  /** The id of the response or conversation that the provider keeps, and that this request goes on from. */
  continues?: string | undefined;
  /** Makes a codec for one reply. `stoppedTool` is the dummy tool to which a plugin redirects a blocked call. */
  codecFor(isStreamed: boolean, stoppedTool?: string): Codec<EventData>;
}

/** One HTTP API: how its requests are read, and how its whole replies are built, retried and joined. */
export interface Format {
  /** How the path of a request for a reply ends. */
  route: string;
  /** The `type` of a part of a result that holds text. */
  textType: string;
  /** A call's id may hold only letters, digits, `_` and `-`. */
  needsPlainIds?: true;
  read(request: EventData): RequestParts;
  framing: Framing;
  /** Where a reply counts its tokens: under `usage` or at its top level. The `input` fields add up. */
  usage: { at?: "usage"; input: readonly string[]; output: string };
  newAssembler(): Assembler;
  /** A whole reply that has finished normally with nothing in it. */
  emptyReply(model: string | undefined): EventData;
  /** Removes the calls and appends text. Of several choices, only those with a call in `blockedCalls` change. */
  asText(reply: EventData, text: string, blockedCalls?: ReadonlyMap<string, unknown>): EventData;
  /**
   * The later reply, with the content of the earlier one before its own. A signature holds only for the reply that it
   * came with, so the earlier one's signed reasoning is left out, unless it has been streamed to the client already.
   */
  join(earlier: EventData, later: EventData, isEarlierSent: boolean): EventData;
  /** The edits that append a reply, and our feedback on it, to its request. */
  editsForRetry(request: EventData, reply: EventData, feedback: Feedback): JsonEdit[];
}

/** Builds one whole reply from its events, after the relay has changed them. */
export interface Assembler {
  add(event: EventData): void;
  /** The reply as it would have come without streaming. */
  whole(): EventData;
  /** Takes the calls and the finish out of an event, so that more can follow. */
  withoutCallsOrFinish(event: EventData): EventData[];
  /**
   * For a stream that stopped part-way: the events that close its open blocks, which are also added to it. If it has
   * not even begun, they begin it with the id and model of `reply`.
   */
  closeBlocks(reply: EventData): EventData[];
  /** The events that complete the stream as the reply `joined`, which begins with the text that was already sent. */
  endWith(joined: EventData): EventData[];
  /** The events that end the stream with an error. */
  failWith(error: StreamError): EventData[];
}

export interface StreamError {
  type: string;
  message: string;
  code: string | undefined;
  status: number | undefined;
}

/** What the model is told about a reply that is retried. */
export interface Feedback {
  /** The ids that the relay has for the reply's calls, in their order, without those of `droppedCalls`. */
  callIds: readonly string[];
  /** The decision on each call that is blocked, by its id. */
  blockedCalls: ReadonlyMap<string, Decision>;
  /** The note on each copy that was left out of the reply, by its id. */
  droppedCalls: ReadonlyMap<string, string>;
  /** The text that the model gets as this call's result. */
  resultOf(callId: string): string;
  /** The question or nudge, for a reply that has no call. */
  note: string | undefined;
}
