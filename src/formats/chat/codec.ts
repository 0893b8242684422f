// Reads and rewrites the events of OpenAI's Chat Completions.

import type { CallWithId } from "../../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import type { EventData } from "../json.ts";
import {
  addedBy,
  type CallPart,
  type Changes,
  type Codec,
  type FinishPart,
  finishesWithCalls,
  type Part,
  withResponseInfo,
} from "../parts.ts";

/** The pieces of one call so far. */
class JoinedPieces {
  text = "";
  /** A piece with a name and no arguments that came after this call had closed. It opens a call only if arguments follow. */
  possibleNextCall: Piece | undefined;
  private depth = 0;
  private inString = false;
  private isEscaped = false;
  private hasText = false;

  constructor(
    /** Its index in what we send, which is the one it came with unless that is missing or taken. */
    readonly key: number,
    public id: string | undefined,
    public tool: string | undefined,
  ) {}

  /**
   * Follows brackets and strings as they come. Our JSON readers need the whole text, and to give them that after each
   * piece would take quadratic time. A streaming JSON parser would reject malformed arguments.
   */
  add(piece: string): void {
    this.text += piece;
    this.hasText ||= piece.trim() !== "";
    for (const character of piece) {
      if (this.isEscaped) this.isEscaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.isEscaped = character === "\\";
      else if (character === "{" || character === "[") this.depth++;
      else if (character === "}" || character === "]") this.depth--;
    }
  }

  /** Whether the arguments have closed every bracket and string. */
  get isClosed(): boolean {
    return this.hasText && this.depth <= 0 && !this.inString;
  }
}

interface Piece {
  id: string | undefined;
  tool: string | undefined;
  text: string;
}

/** Some gateways follow whole arguments with `{}`, or with the same arguments again. */
function isPadding(call: JoinedPieces, text: string): boolean {
  return call.isClosed && (text.trim() === "{}" || (text.startsWith("{") && text === call.text));
}

/** Some gateways give all calls one index, or none. Others give each piece of one call a new id and the name again. */
function opensAnother(call: JoinedPieces, { id, tool, text }: Piece, hasIndex: boolean): boolean {
  const hasNewId = id !== undefined && call.id !== undefined && id !== call.id;
  if (tool !== undefined && call.tool !== undefined && tool !== call.tool) return hasNewId || call.isClosed;
  if (hasNewId && tool !== undefined && !hasIndex) return true;
  if (!call.isClosed || text.trim() === "" || isPadding(call, text)) return false;
  if (call.possibleNextCall !== undefined || (hasNewId && tool !== undefined)) return true;
  return tool !== undefined && text.trimStart().startsWith("{") && call.text !== "{}";
}

/** `arguments` should be JSON text, but some servers send the object. */
function argumentsOf(piece: unknown): Pick<CallPart, "arguments" | "irregular" | "opaque"> {
  if (!isRecord(piece) || isRecord(piece.custom)) return { arguments: "", opaque: true };
  const sent = dig(piece, "function", "arguments") ?? "";
  return typeof sent === "string" ? { arguments: sent } : { arguments: JSON.stringify(sent), irregular: true };
}

/** Tells which call each `tool_calls` piece of one chat choice belongs to. */
class PieceSorter {
  private readonly byIndex = new Map<number, JoinedPieces>();
  private readonly byId = new Map<string, JoinedPieces>();
  private readonly keys = new Set<number>();
  private nextKey = 0;
  private last: JoinedPieces | undefined;
  private readonly calls: JoinedPieces[] = [];
  /** A piece has come under an index that is not its call's, so later calls are numbered by us. */
  private hasOddIndexes = false;

  read(raw: unknown): CallPart {
    const { arguments: text, irregular, opaque } = argumentsOf(raw);
    const piece = { id: textOf(dig(raw, "id")), tool: textOf(dig(raw, "function", "name")), text };
    const index = dig(raw, "index");
    const hasIndex = typeof index === "number";
    const indexed = hasIndex ? this.byIndex.get(index) : (this.byId.get(piece.id ?? "") ?? this.last);
    const isAnonymous = piece.id === undefined && piece.tool === undefined && !opaque;
    const known = isAnonymous ? this.callContinuedBy(text, indexed) : indexed;
    this.hasOddIndexes ||= known !== indexed;
    const startsArguments = known !== indexed && known?.possibleNextCall !== undefined && text.trim() !== "";
    const continues = known !== undefined && !startsArguments && !opensAnother(known, piece, hasIndex);
    const call = continues ? known : this.open(piece, hasIndex ? index : undefined, known);
    this.last = call;

    const hasOtherId = continues && piece.id !== undefined && piece.id !== call.id;
    const namedLate = continues && piece.tool !== undefined && call.tool === undefined;
    const mayOpenNextCall = piece.tool !== undefined && text === "" && (hasOtherId || piece.id === undefined);
    if (mayOpenNextCall && call.isClosed) call.possibleNextCall = piece;
    const kept = isPadding(call, text) ? "" : text;
    call.id ??= piece.id;
    call.tool ??= piece.tool;
    call.add(kept);
    const isOdd = irregular || known !== indexed || call.key !== index || hasOtherId || namedLate || kept !== text;
    return { kind: "call", key: call.key, id: call.id, tool: call.tool, arguments: kept, irregular: isOdd, opaque };
  }

  /**
   * The call of a piece with no id and no name. Some gateways give each piece a new index, and others send a second
   * call's head on index 0 and its arguments on 1. So the index counts only while its own call is unfinished.
   */
  private callContinuedBy(text: string, indexed: JoinedPieces | undefined): JoinedPieces | undefined {
    const { last } = this;
    if (!last || (indexed && !indexed.isClosed)) return indexed;
    if (last.possibleNextCall) return last;
    if (indexed && isPadding(indexed, text)) return indexed;
    const unfinished = this.calls.findLast((call) => !call.isClosed);
    return unfinished ?? indexed ?? (text.trim() === "" || isPadding(last, text) ? last : undefined);
  }

  private open({ id, tool }: Piece, index: number | undefined, before: JoinedPieces | undefined): JoinedPieces {
    const key = index === undefined || this.hasOddIndexes || this.keys.has(index) ? this.nextKey : index;
    const call = new JoinedPieces(key, before?.possibleNextCall?.id ?? id, tool ?? before?.tool);
    if (before) before.possibleNextCall = undefined;
    this.calls.push(call);
    this.keys.add(key);
    this.nextKey = Math.max(this.nextKey, key + 1);
    if (index !== undefined) this.byIndex.set(index, call);
    if (call.id !== undefined) this.byId.set(call.id, call);
    return call;
  }
}

/** A streamed choice has a `delta` where a whole one has a `message`. */
type MessageField = "delta" | "message";
type ReadPiece = (piece: unknown, position: number, choice: number) => CallPart;

/** Providers differ in the name. Where both are sent they hold the same text. */
const REASONING_FIELDS = ["reasoning_content", "reasoning"];
/** A message with one of these fields is not empty, even if it has no text. */
const NON_TEXT_FIELDS = ["refusal", "function_call", "audio", "images"];

function reasonOf(finishReason: string): FinishPart["reason"] {
  if (["length", "max_tokens", "model_length"].includes(finishReason)) return "cut-off";
  return ["stop", "tool_calls", "eos", "end_turn"].includes(finishReason) ? "complete" : "other";
}

function indexOf(choice: unknown, position: number): number {
  const index = dig(choice, "index");
  return typeof index === "number" ? index : position;
}

/** Mistral sends `content` as a list of parts, with the reasoning among them. */
function textOfType(content: unknown, type: "text" | "thinking"): string {
  if (!Array.isArray(content)) return type === "text" ? (textOf(content) ?? "") : "";
  return content.map((part) => (dig(part, "type") === type ? textOfType(dig(part, type), "text") : "")).join("");
}

function withText(content: unknown, text: string): unknown {
  if (!Array.isArray(content)) return text;
  const parts = [...content.filter((part) => dig(part, "type") !== "text"), ...(text ? [{ type: "text", text }] : [])];
  return parts.length > 0 ? parts : "";
}

/** `nonTextChoices` gathers the choices that hold a refusal or the like, whatever finish reason they give. */
function readChoices(
  data: EventData,
  messageField: MessageField,
  readPiece: ReadPiece,
  nonTextChoices: Set<number>,
): Part[] {
  if (data.error) nonTextChoices.add(0);
  if (data.error && !data.choices) return [{ kind: "finish", reason: "other", choice: 0 }];
  return listOf(data.choices).flatMap((entry, position) => {
    const choice = indexOf(entry, position);
    const message = dig(entry, messageField);
    if (NON_TEXT_FIELDS.some((field) => Object.values(dig(message, field) ?? "").some(Boolean)))
      nonTextChoices.add(choice);
    const content = dig(message, "content");
    const reasoning =
      REASONING_FIELDS.map((field) => textOf(dig(message, field))).find(Boolean) ?? textOfType(content, "thinking");
    const text = textOfType(content, "text");
    const finishReason = textOf(dig(entry, "finish_reason"));
    const parts: Part[] = [];
    if (reasoning) parts.push({ kind: "reasoning", key: "reasoning", text: reasoning, choice });
    if (text) parts.push({ kind: "text", key: "text", text, choice });
    for (const [at, piece] of listOf(dig(message, "tool_calls")).entries())
      parts.push({ ...readPiece(piece, at, choice), choice });
    if (!finishReason) return parts;
    const reason = nonTextChoices.has(choice) ? "other" : reasonOf(finishReason);
    parts.push({ kind: "finish", reason, choice, isPlainStop: reason === "complete" && finishReason !== "tool_calls" });
    return parts;
  });
}

/** A whole call as one piece. The other fields of the piece that was `sent` stay, such as Gemini's signature. */
function wholePiece(call: CallWithId, index: unknown, messageField: MessageField, sent?: unknown): EventData {
  const called = { ...(dig(sent, "function") as object), name: call.tool, arguments: call.arguments };
  const head = { ...(sent as object), ...(messageField === "delta" && { index }), id: call.id };
  if (call.freeForm)
    return { ...head, type: "custom", function: undefined, custom: { name: call.tool, input: call.arguments } };
  return { ...head, type: "function", function: called };
}

function changedPieces(
  sent: unknown[],
  parts: readonly Part[],
  changes: Changes,
  messageField: MessageField,
): unknown[] | undefined {
  const pieces = parts.filter((part) => part.kind === "call");
  if (!pieces.some(({ key }) => changes.calls.has(key) || changes.dropped.size > 0)) return undefined;
  return pieces.flatMap(({ key, first }, at) => {
    if (changes.dropped.has(key)) return [];
    const call = changes.calls.get(key);
    const index = Number(key) - [...changes.dropped].filter((each) => each < key).length;
    if (!call) return [index === key || messageField === "message" ? sent[at] : { ...(sent[at] as object), index }];
    if (first) return [wholePiece(call, index, messageField, sent[at])];
    const { index: _index, id: _id, type: _type, function: _function, ...others } = sent[at] as EventData;
    return Object.keys(others).length > 0 ? [{ ...others, index, function: { arguments: "" } }] : [];
  });
}

function writeChoice(entry: unknown, parts: readonly Part[], changes: Changes, messageField: MessageField): unknown {
  const message = dig(entry, messageField);
  const fields: EventData = {};
  const pieces = changedPieces(listOf(dig(message, "tool_calls")), parts, changes, messageField);
  if (pieces) fields.tool_calls = pieces.length > 0 ? pieces : undefined;
  for (const part of parts) {
    if (!("text" in part) || !changes.texts.has(part.key)) continue;
    const content = dig(message, "content");
    if (part.kind === "text" && textOfType(content, "text") !== part.text)
      fields.content = withText(content, part.text);
    for (const field of part.kind === "text" ? [] : REASONING_FIELDS)
      if (textOf(dig(message, field)) && dig(message, field) !== part.text) fields[field] = part.text;
  }
  const added = addedBy(parts);
  if (added.length > 0) fields.tool_calls = added.map((call, index) => wholePiece(call, index, messageField));
  const hasNewFinish = finishesWithCalls(parts);
  if ((Object.keys(fields).length === 0 && !hasNewFinish) || !isRecord(entry)) return entry;
  return {
    ...entry,
    [messageField]: { ...(message as object), ...fields },
    ...(hasNewFinish && { finish_reason: "tool_calls" }),
  };
}

function writerFor(messageField: MessageField): Codec<EventData>["write"] {
  return (data, parts, changes) => {
    const sent = listOf(data.choices);
    const choices = sent.map((entry, position) => {
      const choice = indexOf(entry, position);
      const own = parts.filter((part) => part.choice === choice);
      return writeChoice(entry, own, changes(choice), messageField);
    });
    return [choices.every((entry, at) => entry === sent[at]) ? data : { ...data, choices }];
  };
}

/** OpenAI chat completions, streamed. The response ends at `[DONE]`, since a finish reason may come many times. */
export function chatStreamCodec(): Codec<EventData> {
  const callsByChoice = new Map<number, PieceSorter>();
  const nonTextChoices = new Set<number>();
  let latest: EventData | undefined;
  const readPiece: ReadPiece = (piece, _position, choice) => {
    const calls = callsByChoice.get(choice) ?? new PieceSorter();
    callsByChoice.set(choice, calls);
    return calls.read(piece);
  };
  return withResponseInfo({
    textOvertakesCalls: true,
    read(data) {
      if (listOf(data.choices).length > 0) latest = data;
      return readChoices(data, "delta", readPiece, nonTextChoices);
    },
    write: writerFor("delta"),
    keepAlive() {
      const { id, object, created, model } = latest ?? {};
      return { id, object, created, model, choices: [{ index: 0, delta: {}, finish_reason: null }] };
    },
  });
}

/** OpenAI chat completions, not streamed. */
export function chatBodyCodec(): Codec<EventData> {
  const readPiece: ReadPiece = (call, key) => {
    const [id, tool] = [textOf(dig(call, "id")), textOf(dig(call, "function", "name"))];
    return { kind: "call", key, id, tool, ...argumentsOf(call) };
  };
  return withResponseInfo({
    read: (data) => readChoices(data, "message", readPiece, new Set()),
    write: writerFor("message"),
  });
}

export const chatCodec = (isStreamed: boolean): Codec<EventData> => (isStreamed ? chatStreamCodec() : chatBodyCodec());
