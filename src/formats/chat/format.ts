// The requests and whole replies of OpenAI's Chat Completions. Ollama's messages share the helpers.

import { randomId } from "../../engine/families/family.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import { CHAT_EVENTS } from "../byte-stream.ts";
import {
  allowedBy,
  argumentText,
  endsInPrefill,
  hasNoContent,
  instructionsIn,
  isStructured,
  NO_REPLY,
} from "../fields.ts";
import type { Assembler, Format, HistoryEntry } from "../format.ts";
import { type EventData, insert, type JsonEdit, objectsIn, type Path, recordsIn, setTo } from "../json.ts";
import { chatCodec } from "./codec.ts";

/** OpenAI's field, then those of vLLM, SGLang and llama.cpp. */
const OUTPUT_FORMS = [
  "response_format",
  "structured_outputs",
  "guided_json",
  "guided_regex",
  "guided_choice",
  "guided_grammar",
  "json_schema",
  "regex",
  "ebnf",
  "grammar",
];

export function chatTools(tools: unknown): OfferedTool[] {
  return listOf(tools).flatMap((tool): OfferedTool | [] => {
    const [name, freeForm] = [textOf(dig(tool, "function", "name")), textOf(dig(tool, "custom", "name"))];
    if (name) return { name, schema: dig(tool, "function", "parameters") ?? undefined };
    return freeForm ? { name: freeForm, freeForm: true } : [];
  });
}

function entriesOfReply(message: EventData, path: Path, hasArgumentText: boolean): HistoryEntry[] {
  const calls = objectsIn(message.tool_calls);
  const isEmpty = (): boolean => hasNoContent(message.content) && !message.refusal && !message.audio;
  // Providers refuse an empty list of calls, and a message with neither calls nor content.
  const withoutCalls = (): EventData => ({
    ...message,
    ...(isEmpty() && { content: NO_REPLY }),
    tool_calls: undefined,
  });
  const entries = calls.map(([index, call]): HistoryEntry => {
    const at = [...path, "tool_calls", index];
    const { function: called, custom } = call;
    return {
      kind: "call",
      id: textOf(call.id) ?? "",
      tool: textOf(dig(called ?? custom, "name")) ?? "",
      arguments: argumentText(dig(called, "arguments") ?? dig(custom, "input")),
      opaque: !isRecord(called),
      replaceWith({ tool: name, arguments: text }) {
        const value = hasArgumentText ? text : JSON.parse(text);
        return [setTo([...at, "function"], { ...(called as object), name, arguments: value })];
      },
    };
  });
  const needsText = (): boolean => calls.length === 0 && !message.function_call && isEmpty();
  return [{ kind: "reply", editsIfBlank: () => (needsText() ? [setTo(path, withoutCalls())] : []) }, ...entries];
}

/** Ollama's messages differ only in that a call's arguments are an object. */
export function chatHistory(messages: unknown, hasArgumentText = true): HistoryEntry[] {
  return objectsIn(messages).flatMap(([index, message]): HistoryEntry | HistoryEntry[] => {
    const path = ["messages", index];
    if (message.role === "assistant") return entriesOfReply(message, path, hasArgumentText);
    if (message.role === "user") return { kind: "user", content: message.content };
    if (message.role !== "tool") return [];
    return {
      kind: "result",
      id: textOf(message.tool_call_id) ?? "",
      content: message.content,
      withContent: (content) => [setTo(path, { ...message, content })],
      asUserMessage: (content) => setTo(path, { role: "user", content }),
    };
  });
}

/**
 * The pieces of these fields are concatenated. Any other text, such as an id or a name, may be repeated in each piece.
 */
const CONCATENATED_FIELDS = new Set(
  "content reasoning_content reasoning thinking refusal text summary arguments input".split(" "),
);

function partsOf(content: unknown): unknown[] {
  return typeof content === "string" && content !== "" ? [{ type: "text", text: content }] : listOf(content);
}

/** Calls and reasoning details are matched by index. Mistral's content parts continue the last part of the list. */
function itemContinuedBy(list: EventData[], piece: EventData): EventData | undefined {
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
        const known = itemContinuedBy(list, item);
        if (known) addPiece(known, item);
        else list.push(item);
      }
      message[key] = list;
    } else if (isRecord(before)) addPiece(before, value);
    else if (typeof value === "string" && typeof before === "string" && CONCATENATED_FIELDS.has(key))
      message[key] = before + value;
    else if (before === undefined || before === null || before === "") message[key] = value ?? before ?? null;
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

/** The lists in which OpenRouter and LiteLLM send reasoning with its signature. */
const SIGNED_FIELDS = ["reasoning_details", "thinking_blocks"];

/** Clients join the details that share an index, under the first one's signature. So later ones get new indexes. */
function detailsAfter(earlier: unknown, later: unknown): EventData[] {
  const offset = recordsIn(earlier).reduce((next, { index }) => Math.max(next, Number(index ?? 0) + 1), 0);
  return recordsIn(later).map((detail, at) => ({ ...detail, index: offset + Number(detail.index ?? at) }));
}

export function joinMessages(earlier: unknown, later: unknown, isEarlierSent: boolean): EventData {
  const joined = { ...(later as EventData) };
  const sentDetails = isEarlierSent && dig(earlier, "reasoning_details");
  if (sentDetails) joined.reasoning_details = detailsAfter(sentDetails, joined.reasoning_details);
  const needsBreak = typeof joined.content === "string" && joined.content.trim() !== "";
  if (needsBreak && /[^\n]$/.test(String(dig(earlier, "content") ?? ""))) joined.content = `\n\n${joined.content}`;
  for (const [key, value] of Object.entries(earlier as EventData)) {
    if (!isEarlierSent && SIGNED_FIELDS.includes(key)) continue;
    if (CONCATENATED_FIELDS.has(key) || Array.isArray(value)) joined[key] = concat(value, joined[key]);
  }
  return joined;
}

/** The deltas that turn the message `sent`, whose text has gone out but whose calls have not, into `joined`. */
export function piecesAfter(sent: unknown, joined: unknown): EventData[] {
  const { tool_calls: calls, content, ...others } = joined as EventData;
  const texts = Object.entries({ ...others, content }).flatMap(([key, all]) => {
    const before = dig(sent, key) ?? "";
    const isText = typeof all === "string" && CONCATENATED_FIELDS.has(key);
    const rest = isText ? all.slice(String(before).length) : listOf(all).slice(partsOf(before).length);
    return rest.length > 0 ? [{ [key]: rest }] : [];
  });
  return [...texts, ...listOf(calls).map((call) => ({ tool_calls: [call] }))];
}

const isFilled = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** The fields of a reply that servers take back. They refuse others that they send, such as Groq's `channel`. */
const RETURNED_FIELD = /^(content|tool_calls|(reasoning|thinking)(_\w+)?|(extra|encrypted)_content)$/;

/** Adds a reply and the answers to it to a request. Providers refuse empty fields, so those are left out. */
export function addToMessages(request: EventData, reply: unknown, answers: EventData[], note?: string): JsonEdit[] {
  const calls = recordsIn(dig(reply, "tool_calls")).map(({ index: _index, ...call }) => call);
  const fields = Object.entries({ ...(reply as EventData), tool_calls: calls });
  const filled = fields.filter(([field, value]) => RETURNED_FIELD.test(field) && isFilled(value));
  // Kimi and DeepSeek need this field even if it is empty, while Groq, Cerebras and Mistral refuse it.
  const usesReasoning = [reply, ...listOf(request.messages)].some(
    (each) => typeof dig(each, "reasoning_content") === "string",
  );
  const message = {
    role: "assistant",
    content: null,
    ...(usesReasoning && { reasoning_content: "" }),
    ...Object.fromEntries(filled),
  };
  const messages = [message, ...answers, ...(note ? [{ role: "user", content: note }] : [])];
  return insert("after", ["messages", listOf(request.messages).length - 1], messages);
}

const callsOf = (choice: unknown): EventData[] => recordsIn(dig(choice, "message", "tool_calls"));

function newAssembler(): Assembler {
  const choices = new Map<unknown, { index: unknown; message: EventData; finish_reason?: unknown }>();
  let head: EventData = {};
  let usage: unknown;
  /** Clients that ask for the usage may look for it only in an event with no choices, and others fail on one. */
  let isUsageApart = false;
  return {
    add({ choices: sent, usage: counted, id, object, created, model }) {
      if (listOf(sent).length > 0) head = { id, object, created, model };
      if (counted) [usage, isUsageApart] = [counted, listOf(sent).length === 0];
      for (const { index = 0, delta, finish_reason: reason } of recordsIn(sent)) {
        const choice = choices.get(index) ?? { index, message: {} };
        addPiece(choice.message, delta);
        choices.set(index, reason ? { ...choice, finish_reason: reason } : choice);
      }
    },
    whole: () => ({ ...head, choices: [...choices.values()], usage }),
    withoutCallsOrFinish({ usage: _usage, ...event }) {
      const kept = recordsIn(event.choices).flatMap((choice) => {
        const { tool_calls: _calls, ...delta } = (choice.delta ?? {}) as EventData;
        return Object.values(delta).some(Boolean) ? { ...choice, delta, finish_reason: null } : [];
      });
      return kept.length > 0 || event.error ? [{ ...event, choices: kept }] : [];
    },
    closeBlocks({ id, created, model }) {
      if (choices.size > 0) return [];
      const choice = { index: 0, delta: { role: "assistant", content: "" }, finish_reason: null };
      const start = { id, object: "chat.completion.chunk", created, model, choices: [choice] };
      this.add(start);
      return [start];
    },
    failWith: (error) => [{ error }],
    endWith(joined) {
      const events: EventData[] = recordsIn(joined.choices).flatMap(({ index = 0, message, finish_reason }) => {
        const calls = callsOf({ message }).map((call, at) => ({ ...call, index: at }));
        const deltas = piecesAfter(choices.get(index)?.message, { ...(message as object), tool_calls: calls });
        const finish = { index, delta: {}, finish_reason: finish_reason ?? (calls.length > 0 ? "tool_calls" : "stop") };
        const pieces = deltas.map((delta) => ({ index, delta, finish_reason: null }));
        return [...pieces, finish].map((choice) => ({ ...head, choices: [choice] }));
      });
      if (isUsageApart) events.push({ ...head, choices: [] });
      return events.map((event, at) => (at === events.length - 1 ? { ...event, usage: joined.usage } : event));
    },
  };
}

export const openAiChat: Format = {
  route: "/chat/completions",
  textType: "text",
  read: (request) => ({
    tools: chatTools(request.tools),
    limits: {
      allowedTools: allowedBy(request.tool_choice),
      singleCall: request.parallel_tool_calls === false,
      structuredOutput: OUTPUT_FORMS.some((field) => isStructured(request[field])),
      prefilled: endsInPrefill(request.messages),
    },
    instructions: () => instructionsIn(request.messages),
    history: chatHistory(request.messages),
    hasChoices: Number(request.n) > 1,
    codecFor: chatCodec,
  }),
  framing: CHAT_EVENTS,
  usage: { at: "usage", input: ["prompt_tokens"], output: "completion_tokens" },
  newAssembler,
  emptyReply: (model) => ({
    id: `chatcmpl-${randomId(24)}`,
    object: "chat.completion",
    created: Math.floor(Date.now() / 1000),
    model,
    choices: [{ index: 0, message: { role: "assistant", content: "" }, finish_reason: "stop" }],
  }),
  asText(reply, text, blockedCalls) {
    const choices = recordsIn(reply.choices).map((choice, _at, all) => {
      const calls = callsOf(choice);
      if (all.length > 1 && !calls.some(({ id }) => blockedCalls?.has(String(id)))) return choice;
      const isStopped = choice.finish_reason === "tool_calls";
      return { ...choice, message: withText(choice.message, text), ...(isStopped && { finish_reason: "stop" }) };
    });
    return { ...reply, choices };
  },
  join(earlier, later, isEarlierSent) {
    const [[before], [after]] = [recordsIn(earlier.choices), recordsIn(later.choices)];
    return { ...later, choices: [{ ...after, message: joinMessages(before?.message, after?.message, isEarlierSent) }] };
  },
  editsForRetry(request, reply, feedback) {
    const [choice] = recordsIn(reply.choices);
    const calls = callsOf(choice).map((call): EventData => ({ type: "function", ...call }));
    const results = calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: feedback.resultOf(String(id)) }));
    return addToMessages(request, { ...(choice?.message as object), tool_calls: calls }, results, feedback.note);
  },
};
