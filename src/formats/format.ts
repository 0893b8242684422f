// What an HTTP API must provide to be a format, and the helpers that the formats share.

import type { Call } from "../engine/types.ts";
import type { Decision } from "../session/decision.ts";
import type { OfferedTool, ReplyLimits } from "../session/turn.ts";
import { contentText, dig, isRecord, listOf, textOf } from "../util/values.ts";
import type { Framing } from "./byte-stream.ts";
import type { EventData, JsonEdit } from "./json.ts";
import type { Codec, Served } from "./parts.ts";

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

/** One HTTP API. */
export interface Format {
  /** How the path of a request for a reply ends. */
  route: string;
  /** The `type` of a part of a result that holds text. */
  textType: string;
  /** A call's id may hold only letters, digits, `_` and `-`. */
  needsPlainIds?: true;
  replies: ReplyFormat;
  read(request: EventData): RequestParts;
}

/** Adds to a codec what all these APIs report alike: the model, a router's provider, and errors. */
export function withResponseInfo(codec: Codec<EventData>): Codec<EventData> {
  const served: Served = {};
  let errorEvent: EventData | undefined;
  return {
    ...codec,
    served: () => served,
    errorEvent: () => errorEvent,
    read(data) {
      const head = "model" in data ? data : (data.response ?? data.message);
      if (isRecord(head) && textOf(head.model)) served.servedModel = textOf(head.model);
      if (isRecord(head) && textOf(head.provider)) served.servedBy = textOf(head.provider);
      // On Anthropic's route, llama.cpp sends the bare error object, whose type is `server_error`.
      if (data.error || /^(\w*error|response\.failed)$/.test(String(data.type))) errorEvent ??= data;
      return codec.read(data);
    },
  };
}

/** The text for an assistant message that would otherwise be empty. */
export const NO_REPLY = "(no reply)";

/** Given to a past call that has no name, which providers would refuse. */
export const NO_NAME = "unnamed_tool";

/** A name that strict providers, such as Mistral, accept for a past call. */
export function validToolName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || NO_NAME;
}

/** The objects of a list, each with its index. */
export function objectsIn(list: unknown): [number, EventData][] {
  return listOf(list)
    .map((item, index): [number, unknown] => [index, item])
    .filter((entry): entry is [number, EventData] => isRecord(entry[1]));
}

/** Whether a message is a system or developer message. */
export function isInstruction(message: unknown): boolean {
  return dig(message, "role") === "system" || dig(message, "role") === "developer";
}

/** The texts of a request's system and developer messages. `field` is the API's own place for one, if it has any. */
export function instructionsIn(messages: unknown, field?: unknown): string[] {
  return [...(field ? [field] : []), ...listOf(messages).filter(isInstruction)].map(contentText);
}

/** Whether the last message is the assistant's, so that the reply continues it. */
export function endsInPrefill(messages: unknown): boolean {
  return dig(listOf(messages).at(-1), "role") === "assistant";
}

export function textIn(content: unknown): string {
  const texts = Array.isArray(content) ? content.map((part) => dig(part, "text")) : [content];
  return texts.filter((text) => typeof text === "string").join("\n");
}

/** Whether content holds nothing but blank text and reasoning. */
export function hasNoContent(content: unknown): boolean {
  const isSilent = (part: unknown): boolean => /text$|thinking$/.test(String(dig(part, "type")));
  return textIn(content).trim() === "" && listOf(content).every(isSilent);
}

export function argumentText(sent: unknown): string {
  return typeof sent === "string" ? sent : JSON.stringify(sent ?? {});
}

function nameIn(tool: unknown): string[] {
  const name = textOf(dig(tool, "function", "name") ?? dig(tool, "custom", "name") ?? dig(tool, "name"));
  return name ? [name] : [];
}

/** The tools that a `tool_choice` of any API leaves, or `undefined` for all. */
export function allowedBy(choice: unknown, namesOf: (tool: unknown) => string[] = nameIn): string[] | undefined {
  const type = dig(choice, "type") ?? choice ?? "auto";
  if (type === "auto" || type === "required" || type === "any") return undefined;
  const listed = dig(choice, "allowed_tools", "tools") ?? dig(choice, "tools");
  return (type === "allowed_tools" ? listOf(listed) : [choice]).flatMap(namesOf);
}

/** Whether a request's setting for the form of its reply asks for more than plain text. */
export function isStructured(form: unknown): boolean {
  return Boolean(form) && (dig(form, "type") ?? form) !== "text";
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

/** How an API's whole replies are built, retried and joined into one response. */
export interface ReplyFormat {
  framing: Framing;
  /** Where a reply counts its tokens: under `usage` or at its top level. The `input` fields add up. */
  usage: { at?: "usage"; input: readonly string[]; output: string };
  assemble(): Assembler;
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

/** Closes the gaps in the blocks' indexes when calls are removed from a stream. */
export class Renumbering {
  private readonly dropped = new Set<unknown>();

  constructor(private readonly field: string) {}

  keep(event: EventData, isOfCall: boolean): EventData[] {
    const index = event[this.field];
    if (typeof index !== "number") return isOfCall ? [] : [event];
    if (isOfCall) this.dropped.add(index);
    return this.dropped.has(index) ? [] : [this.shift(event)];
  }

  /** An event that stays, under the index that it has once the gaps are closed. */
  shift(event: EventData): EventData {
    const index = event[this.field];
    const gaps = typeof index === "number" ? [...this.dropped].filter((each) => Number(each) < index).length : 0;
    return gaps === 0 ? event : { ...event, [this.field]: Number(index) - gaps };
  }
}

export function recordsIn(list: unknown): EventData[] {
  return listOf(list).filter(isRecord);
}
