import type { CallWithId } from "../../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import { type EventData, withServed } from "../json-body.ts";
import type { CallPart, Changes, Codec, FinishPart, Part } from "../parts.ts";
import { argumentsOf, ChatCalls } from "./call-pieces.ts";

/** A streamed choice has a `delta` where a whole one has a `message`. */
type Holder = "delta" | "message";
type ReadPiece = (piece: unknown, position: number, choice: number) => CallPart;

/** Providers differ in the name. Where both are sent they hold the same text. */
const REASONING_FIELDS = ["reasoning_content", "reasoning"];
/** A message with one of these has said something, though not in its text. */
const OTHER_FIELDS = ["refusal", "function_call", "audio", "images"];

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

/** `unusual` gathers the choices that hold a refusal or the like, whatever finish reason they give. */
function readChoices(data: EventData, holder: Holder, readPiece: ReadPiece, unusual: Set<number>): Part[] {
  if (data.error) unusual.add(0);
  if (data.error && !data.choices) return [{ kind: "finish", reason: "other", choice: 0 }];
  return listOf(data.choices).flatMap((entry, position) => {
    const choice = indexOf(entry, position);
    const message = dig(entry, holder);
    if (OTHER_FIELDS.some((field) => Object.values(dig(message, field) ?? "").some(Boolean))) unusual.add(choice);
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
    if (finishReason)
      parts.push({ kind: "finish", reason: unusual.has(choice) ? "other" : reasonOf(finishReason), choice });
    return parts;
  });
}

/** A piece's other fields stay: Gemini's signature is among them. */
function wholePiece(call: CallWithId, index: unknown, holder: Holder, sent?: unknown): EventData {
  const called = { ...(dig(sent, "function") as object), name: call.tool, arguments: call.arguments };
  const head = { ...(sent as object), ...(holder === "delta" && { index }), id: call.id };
  if (call.freeForm) return { ...head, type: "custom", custom: { name: call.tool, input: call.arguments } };
  return { ...head, type: "function", function: called };
}

function changedPieces(
  sent: unknown[],
  parts: readonly Part[],
  changes: Changes,
  holder: Holder,
): unknown[] | undefined {
  const pieces = parts.filter((part) => part.kind === "call");
  if (!pieces.some(({ key }) => changes.calls.has(key))) return undefined;
  return pieces.flatMap(({ key, first }, at) => {
    const call = changes.calls.get(key);
    if (!call) return [sent[at]];
    if (first) return [wholePiece(call, key, holder, sent[at])];
    const { index: _index, id: _id, type: _type, function: _function, ...others } = sent[at] as EventData;
    return Object.keys(others).length > 0 ? [{ ...others, index: key, function: { arguments: "" } }] : [];
  });
}

function writeChoice(entry: unknown, parts: readonly Part[], changes: Changes, holder: Holder): unknown {
  const message = dig(entry, holder);
  const fields: EventData = {};
  const pieces = changedPieces(listOf(dig(message, "tool_calls")), parts, changes, holder);
  if (pieces) fields.tool_calls = pieces.length > 0 ? pieces : undefined;
  for (const part of parts) {
    if (!("text" in part) || !changes.texts.has(part.key)) continue;
    const content = dig(message, "content");
    if (part.kind === "text" && textOfType(content, "text") !== part.text)
      fields.content = withText(content, part.text);
    for (const field of part.kind === "text" ? [] : REASONING_FIELDS)
      if (textOf(dig(message, field)) && dig(message, field) !== part.text) fields[field] = part.text;
  }
  const added = parts.find((part) => part.kind === "finish")?.added;
  if (added) fields.tool_calls = added.map((call, index) => wholePiece(call, index, holder));
  if (Object.keys(fields).length === 0 || !isRecord(entry)) return entry;
  return { ...entry, [holder]: { ...(message as object), ...fields }, ...(added && { finish_reason: "tool_calls" }) };
}

function writerFor(holder: Holder): Codec<EventData>["write"] {
  return (data, parts, changes) => {
    const sent = listOf(data.choices);
    const choices = sent.map((entry, position) => {
      const choice = indexOf(entry, position);
      const own = parts.filter((part) => part.choice === choice);
      return writeChoice(entry, own, changes(choice), holder);
    });
    return [choices.every((entry, at) => entry === sent[at]) ? data : { ...data, choices }];
  };
}

/** OpenAI chat completions, streamed. The response ends at `[DONE]`, since a finish reason may come many times. */
export function chatStreamCodec(): Codec<EventData> {
  const callsByChoice = new Map<number, ChatCalls>();
  const unusual = new Set<number>();
  let latest: EventData | undefined;
  const readPiece: ReadPiece = (piece, _position, choice) => {
    const calls = callsByChoice.get(choice) ?? new ChatCalls();
    callsByChoice.set(choice, calls);
    return calls.read(piece);
  };
  return withServed({
    textOvertakesCalls: true,
    read(data) {
      if (listOf(data.choices).length > 0) latest = data;
      return readChoices(data, "delta", readPiece, unusual);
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
  return withServed({
    read: (data) => readChoices(data, "message", readPiece, new Set()),
    write: writerFor("message"),
  });
}
