import { argumentEvents, END_OF_CONTENT, textOf } from "./reply.ts";

const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

const finishReason = ({ cutOff, calls }) => (cutOff ? "length" : calls.length ? "tool_calls" : "stop");
const toolCall = ({ id, name }, text) => ({ id, type: "function", function: { name, arguments: text } });

/** One event of a stream, for a turn that gives its own `events`. */
export function chatChunk(delta, finish = null, { serial = 0, model = "scripted" } = {}) {
  const choices = [{ index: 0, delta, finish_reason: finish }];
  return { id: `chat_${serial}`, object: "chat.completion.chunk", created: 1, model, choices };
}

export const openAiChat = {
  path: "/chat/completions",
  frame: (event) => `data: ${JSON.stringify(event)}\n\n`,
  ending: "data: [DONE]\n\n",

  *events(reply) {
    const chunk = (delta, finish = null) => chatChunk(delta, finish, reply);
    yield chunk({ role: "assistant", content: "" });
    for (const piece of reply.reasoning) yield chunk({ reasoning_content: piece });
    for (const piece of reply.text) yield chunk({ content: piece });
    for (const [index, call] of reply.calls.entries()) {
      yield chunk({ tool_calls: [{ index, ...toolCall(call, "") }] });
      yield* argumentEvents(call, (piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] }));
    }
    yield END_OF_CONTENT;
    yield { ...chunk({}, finishReason(reply)), usage };
  },

  whole(reply) {
    const { serial, model, reasoning, text, calls } = reply;
    const message = {
      role: "assistant",
      content: text.join(""),
      ...(reasoning.length && { reasoning_content: reasoning.join("") }),
      ...(calls.length && { tool_calls: calls.map((call) => toolCall(call, call.arguments)) }),
    };
    const choices = [{ index: 0, message, finish_reason: finishReason(reply) }];
    return { id: `chat_${serial}`, object: "chat.completion", created: 1, model, choices, usage };
  },

  tools: ({ tools = [] }) => tools.map((tool) => ({ name: tool.function.name, schema: tool.function.parameters })),

  history: ({ messages }) =>
    messages.flatMap((message) => {
      const text = textOf(message);
      if (message.role === "tool") return { kind: "result", id: message.tool_call_id, text };
      if (message.role !== "assistant") return { kind: "heard", text };
      return [
        ...(message.reasoning_content ? [{ kind: "reasoning", text: message.reasoning_content }] : []),
        { kind: "said", text },
        ...(message.tool_calls ?? []).map((call) => ({ kind: "call", id: call.id, ...call.function })),
      ];
    }),
};
