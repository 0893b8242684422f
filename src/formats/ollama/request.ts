import { dig, listOf } from "../../util/values.ts";
import { addPiece, addToMessages, joinMessages, piecesAfter, withText } from "../chat/messages.ts";
import { chatHistory, chatTools } from "../chat/request.ts";
import { endsInPrefill, type Format, instructionsIn, isStructured } from "../format.ts";
import { JSON_LINES } from "../framing.ts";
import type { EventData } from "../json-body.ts";
import type { Assembly, ReplyFormat } from "../replies.ts";
import { ollamaCallId, ollamaCodec } from "./codec.ts";

function assemble(): Assembly {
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
    withoutEnding: (event) => (event.error ? [event] : [line(event, withText(event.message ?? {}, ""))]),
    endWith: (joined) => [
      ...piecesAfter(message, joined.message).map((piece) => line(joined, piece)),
      { ...joined, ...line(joined, {}), done: true },
    ],
  };
}

const replies: ReplyFormat = {
  framing: JSON_LINES,
  usage: { input: ["prompt_eval_count"], output: "eval_count" },
  assemble,
  asText(reply, text) {
    const hadCalls = listOf(dig(reply, "message", "tool_calls")).length > 0;
    return { ...reply, message: withText(reply.message ?? {}, text), ...(hadCalls && { done_reason: "stop" }) };
  },
  join: (earlier, later) => ({ ...later, message: joinMessages(earlier.message, later.message) }),
  sendBack(request, { message = {} }, { toCall, toText }) {
    const results = listOf(dig(message, "tool_calls")).map((call, at) => ({
      role: "tool",
      tool_name: dig(call, "function", "name"),
      tool_call_id: dig(call, "id"),
      content: toCall(ollamaCallId(call, at)),
    }));
    return addToMessages(request, message, results, toText);
  },
};

export const ollamaChat: Format = {
  route: "/api/chat",
  textType: "text",
  replies,
  read: (request) => ({
    tools: chatTools(request.tools),
    limits: { structuredOutput: isStructured(request.format), prefilled: endsInPrefill(request.messages) },
    instructions: () => instructionsIn(request.messages),
    history: chatHistory(request.messages, false),
    wantsStream: request.stream !== false,
    codecFor: ollamaCodec,
  }),
};
