// Ollama's own chat API. Each line of its stream has the shape of a whole reply, and a call comes in one piece.
import type { CallWithId } from "../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../util/values.ts";
import { JSON_LINES } from "./byte-stream.ts";
import { addPiece, addToMessages, chatHistory, chatTools, joinMessages, piecesAfter, withText } from "./chat/format.ts";
import { endsInPrefill, instructionsIn, isStructured } from "./fields.ts";
import type { Assembler, Format } from "./format.ts";
import { type EventData, inputText, parseData } from "./json.ts";
import { addedBy, type Codec, finishesWithCalls, type Part, withResponseInfo } from "./parts.ts";

const TEXT_FIELDS = { reasoning: "thinking", text: "content" } as const;

function toolCallOf({ id, tool: name, arguments: text }: CallWithId, sent?: unknown): EventData {
  const called = { ...(dig(sent, "function") as object), name, arguments: parseData(text) ?? {} };
  return { ...(sent as object), ...(!id.startsWith("#") && { id }), function: called };
}

function ollamaCodec(): Codec<EventData> {
  let latest: EventData = {};
  let calls = 0;
  return withResponseInfo({
    textOvertakesCalls: true,
    keepAlive() {
      const { model, created_at } = latest;
      return { model, created_at, message: { role: "assistant", content: "" }, done: false };
    },
    read(data) {
      const { message, done, done_reason: reason = "stop" } = data;
      latest = data;
      const parts: Part[] = [];
      for (const kind of ["reasoning", "text"] as const) {
        const text = textOf(dig(message, TEXT_FIELDS[kind]));
        if (text) parts.push({ kind, key: kind, text });
      }
      for (const call of listOf(dig(message, "tool_calls"))) {
        const [tool, text] = [textOf(dig(call, "function", "name")), dig(call, "function", "arguments")];
        const irregular = typeof text === "string" && parseData(text) !== undefined;
        parts.push({
          kind: "call",
          // Older servers give a call no id. Its place in the reply stands for one, which is never sent on.
          id: textOf(dig(call, "id")) ?? `#${calls}`,
          key: calls++,
          tool,
          arguments: inputText(text),
          irregular,
        });
      }
      if (done !== true) return parts;
      const finish = reason === "stop" ? "complete" : reason === "length" ? "cut-off" : "other";
      return [...parts, { kind: "finish", reason: finish }, { kind: "end" }];
    },
    write(data, parts, changesOf) {
      const { calls: changed, dropped, texts } = changesOf();
      const message = isRecord(data.message) ? data.message : { role: "assistant", content: "" };
      const fields: EventData = {};
      for (const part of parts) if ("text" in part && texts.has(part.key)) fields[TEXT_FIELDS[part.kind]] = part.text;
      const keys = parts.filter((part) => part.kind === "call").map(({ key }) => key);
      const added = addedBy(parts).map((call) => toolCallOf(call));
      const sent = keys.flatMap((key, at) => {
        const [call, asSent] = [changed.get(key), listOf(message.tool_calls)[at]];
        return dropped.has(key) ? [] : [call ? toolCallOf(call, asSent) : asSent];
      });
      if (added.length > 0 || keys.some((key) => changed.has(key) || dropped.has(key)))
        fields.tool_calls = [...sent, ...added];
      const event = Object.keys(fields).length > 0 ? { ...data, message: { ...message, ...fields } } : data;
      return [finishesWithCalls(parts) && data.done_reason === "length" ? { ...event, done_reason: "stop" } : event];
    },
  });
}

function newAssembler(): Assembler {
  const message: EventData = {};
  let last: EventData = {};
  const line = ({ model, created_at }: EventData, piece: EventData): EventData => ({
    model,
    created_at,
    message: { role: "assistant", content: "", ...piece },
    done: false,
  });
  return {
    add(event) {
      addPiece(message, event.message);
      last = event;
    },
    whole: () => ({ ...last, message }),
    withoutCallsOrFinish: (event) => (event.error ? [event] : [line(event, withText(event.message ?? {}, ""))]),
    closeBlocks: () => [],
    failWith: ({ message, status }) => [{ error: message, status }],
    endWith: (joined) => [
      ...piecesAfter(message, joined.message).map((piece) => line(joined, piece)),
      { ...joined, ...line(joined, {}), done: true },
    ],
  };
}

export const ollamaChat: Format = {
  route: "/api/chat",
  textType: "text",
  read: (request) => ({
    tools: chatTools(request.tools),
    limits: { structuredOutput: isStructured(request.format), prefilled: endsInPrefill(request.messages) },
    instructions: () => instructionsIn(request.messages),
    history: chatHistory(request.messages, false),
    wantsStream: request.stream !== false,
    codecFor: ollamaCodec,
  }),
  framing: JSON_LINES,
  usage: { input: ["prompt_eval_count"], output: "eval_count" },
  newAssembler,
  emptyReply: (model) => ({
    model,
    created_at: new Date().toISOString(),
    message: { role: "assistant", content: "" },
    done: true,
    done_reason: "stop",
  }),
  asText: (reply, text) => ({ ...reply, message: withText(reply.message ?? {}, text) }),
  join: (earlier, later, isEarlierSent) => ({
    ...later,
    message: joinMessages(earlier.message, later.message, isEarlierSent),
  }),
  editsForRetry(request, { message = {} }, feedback) {
    const results = listOf(dig(message, "tool_calls")).map((call, at) => ({
      role: "tool",
      tool_name: dig(call, "function", "name"),
      tool_call_id: dig(call, "id"),
      content: feedback.resultOf(feedback.callIds[at] ?? ""),
    }));
    return addToMessages(request, message, results, feedback.note);
  },
};
