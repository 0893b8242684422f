import { END_OF_CONTENT } from "./reply.ts";

const keepDigits = (_key, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value);

/** The server parses a call itself, so text that is not JSON can only come as a string. It gives no ids. */
function toolCall({ name, arguments: text }, index) {
  try {
    return { function: { index, name, arguments: JSON.parse(text, keepDigits) } };
  } catch {
    return { function: { index, name, arguments: text } };
  }
}

const line = ({ model }, fields) => ({
  model,
  created_at: "2026-01-01T00:00:00Z",
  message: { role: "assistant", content: "", ...fields },
  done: false,
});

const ending = ({ cutOff }) => ({
  done: true,
  done_reason: cutOff ? "length" : "stop",
  prompt_eval_count: 1,
  eval_count: 1,
});

export const ollamaChat = {
  path: "/api/chat",
  contentType: "application/x-ndjson",
  streamsByDefault: true,
  frame: (event) => `${JSON.stringify(event)}\n`,
  ending: "",

  *events(reply) {
    for (const thinking of reply.reasoning) yield line(reply, { thinking });
    for (const content of reply.text) yield line(reply, { content });
    for (const [index, call] of reply.calls.entries()) yield line(reply, { tool_calls: [toolCall(call, index)] });
    yield END_OF_CONTENT;
    yield { ...line(reply), ...ending(reply) };
  },

  whole({ reasoning, text, calls, ...reply }) {
    const fields = {
      content: text.join(""),
      ...(reasoning.length && { thinking: reasoning.join("") }),
      ...(calls.length && { tool_calls: calls.map(toolCall) }),
    };
    return { ...line(reply, fields), ...ending(reply) };
  },

  tools: ({ tools }) => (tools ?? []).map((tool) => ({ name: tool.function.name, schema: tool.function.parameters })),

  history: ({ messages }) =>
    messages.flatMap(({ role, content, thinking, tool_calls }) => {
      const text = content ?? "";
      if (role !== "assistant") return { kind: role === "tool" ? "result" : "heard", text };
      const calls = (tool_calls ?? []).map(({ function: { name, arguments: value } }) => ({
        kind: "call",
        name,
        arguments: JSON.stringify(value),
      }));
      return [...(thinking ? [{ kind: "reasoning", text: thinking }] : []), { kind: "said", text }, ...calls];
    }),
};
