// The assistant's message in OpenAI's chat and in Ollama's, which streams send as pieces of the same shape.
import { dig, isRecord, listOf } from "../../util/values.ts";
import type { EventData } from "../json-body.ts";
import { insert, type JsonEdit } from "../json-edits.ts";
import { recordsIn } from "../replies.ts";

/** Their pieces add up. Any other text, such as an id or a name, may come again with each piece. */
const GROWING = new Set("content reasoning_content reasoning thinking refusal text summary arguments input".split(" "));

function partsOf(content: unknown): unknown[] {
  return typeof content === "string" && content !== "" ? [{ type: "text", text: content }] : listOf(content);
}

/** Calls and reasoning details have an index, and Mistral's parts of content go on from the last. */
function continued(list: EventData[], piece: EventData): EventData | undefined {
  const fits = (item: EventData): boolean =>
    ["index", "type", "id"].every((key) => !item[key] || !piece[key] || item[key] === piece[key]);
  if (typeof piece.index === "number") return list.findLast((item) => item.index === piece.index && fits(item));
  const last = list.at(-1);
  return (piece.type === "text" || piece.type === "thinking") && last?.type === piece.type ? last : undefined;
}

export function addPiece(message: EventData, piece: unknown): void {
  for (const [key, value] of Object.entries(isRecord(piece) ? piece : {})) {
    if (key === "__proto__") continue;
    const before = message[key];
    if (Array.isArray(value) || Array.isArray(before)) {
      const list = (Array.isArray(before) ? before : partsOf(before)) as EventData[];
      for (const item of recordsIn(partsOf(value))) {
        const known = continued(list, item);
        if (known) addPiece(known, item);
        else list.push(item);
      }
      message[key] = list;
    } else if (isRecord(before)) addPiece(before, value);
    else if (typeof value === "string" && typeof before === "string" && GROWING.has(key)) message[key] = before + value;
    else if (before === undefined || before === null || before === "") message[key] = value;
  }
}

function concat(earlier: unknown, later: unknown): unknown {
  if (Array.isArray(earlier) || Array.isArray(later)) return [...partsOf(earlier), ...partsOf(later)];
  return earlier && later ? `${earlier}${later}` : earlier || later;
}

export function withText(message: unknown, text: string): EventData {
  const { tool_calls: _calls, content, ...rest } = message as EventData;
  return { role: "assistant", ...rest, content: concat(content, text) };
}

export function joinMessages(earlier: unknown, later: unknown): EventData {
  const joined = { ...(later as EventData) };
  const needsBreak = typeof joined.content === "string" && joined.content.trim() !== "";
  if (needsBreak && /[^\n]$/.test(String(dig(earlier, "content") ?? ""))) joined.content = `\n\n${joined.content}`;
  for (const [key, value] of Object.entries(earlier as EventData))
    if (GROWING.has(key) || Array.isArray(value)) joined[key] = concat(value, joined[key]);
  return joined;
}

/** The pieces that make `joined` of a message whose text has gone out, and whose calls have not. */
export function piecesAfter(sent: unknown, joined: unknown): EventData[] {
  const { tool_calls: calls, content, ...others } = joined as EventData;
  const texts = Object.entries({ ...others, content }).flatMap(([key, all]) => {
    const before = dig(sent, key) ?? "";
    const isText = typeof all === "string" && GROWING.has(key);
    const rest = isText ? all.slice(String(before).length) : listOf(all).slice(partsOf(before).length);
    return rest.length > 0 ? [{ [key]: rest }] : [];
  });
  return [...texts, ...listOf(calls).map((call) => ({ tool_calls: [call] }))];
}

const isFilled = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** Adds a reply and the answers to it to a request. Providers refuse empty fields, so those are left out. */
export function addToMessages(request: EventData, reply: unknown, answers: EventData[], note?: string): JsonEdit[] {
  const { annotations: _annotations, tool_calls, ...fields } = reply as EventData;
  const calls = recordsIn(tool_calls).map(({ index: _index, ...call }) => call);
  const filled = Object.entries({ ...fields, tool_calls: calls }).filter(([, value]) => isFilled(value));
  const message = { role: "assistant", content: null, ...Object.fromEntries(filled) };
  const messages = [message, ...answers, ...(note ? [{ role: "user", content: note }] : [])];
  return insert("after", ["messages", listOf(request.messages).length - 1], messages);
}
