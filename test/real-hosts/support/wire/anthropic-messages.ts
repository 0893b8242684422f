import { argumentEvents, END_OF_CONTENT, textOf } from "./reply.ts";

const usage = { input_tokens: 1, output_tokens: 1 };
const SIGNATURE = "c2lnbmVk";

const message = ({ serial, model }) => ({ id: `msg_${serial}`, type: "message", role: "assistant", model, usage });
const stopReason = ({ cutOff, calls }) => (cutOff ? "max_tokens" : calls.length ? "tool_use" : "end_turn");

function* blocks({ reasoning, text, calls }) {
  if (reasoning.length) {
    const deltas = reasoning.map((thinking) => ({ type: "thinking_delta", thinking }));
    yield [
      { type: "thinking", thinking: "", signature: "" },
      [...deltas, { type: "signature_delta", signature: SIGNATURE }],
    ];
  }
  if (text.length) yield [{ type: "text", text: "" }, text.map((piece) => ({ type: "text_delta", text: piece }))];
  for (const call of calls) {
    const deltas = argumentEvents(call, (piece) => ({ type: "input_json_delta", partial_json: piece }));
    yield [{ type: "tool_use", id: call.id, name: call.name, input: {} }, deltas];
  }
}

/** This format cannot carry text that is not JSON, so such arguments go as a string. */
function inputOf(call) {
  try {
    return JSON.parse(call.arguments);
  } catch {
    return call.arguments;
  }
}

export const anthropicMessages = {
  path: "/messages",
  frame: (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
  ending: "",

  *events(reply) {
    yield { type: "message_start", message: { ...message(reply), content: [] } };
    const all = [...blocks(reply)];
    for (const [index, [block, deltas]] of all.entries()) {
      yield { type: "content_block_start", index, content_block: block };
      for (const delta of deltas) yield delta.type ? { type: "content_block_delta", index, delta } : delta;
      if (index === all.length - 1) yield END_OF_CONTENT;
      yield { type: "content_block_stop", index };
    }
    yield { type: "message_delta", delta: { stop_reason: stopReason(reply) }, usage };
    yield { type: "message_stop" };
  },

  whole(reply) {
    const { reasoning, text, calls } = reply;
    const content = [
      ...(reasoning.length ? [{ type: "thinking", thinking: reasoning.join(""), signature: SIGNATURE }] : []),
      ...(text.length ? [{ type: "text", text: text.join("") }] : []),
      ...calls.map((call) => ({ type: "tool_use", id: call.id, name: call.name, input: inputOf(call) })),
    ];
    return { ...message(reply), content, stop_reason: stopReason(reply), stop_sequence: null };
  },

  tools: ({ tools = [] }) => tools.map(({ name, input_schema }) => ({ name, schema: input_schema })),

  history: ({ messages }) =>
    messages.flatMap(({ role, content }) =>
      [content].flat().flatMap((part) => {
        if (part.type === "tool_use")
          return { kind: "call", id: part.id, name: part.name, arguments: JSON.stringify(part.input) };
        if (part.type === "tool_result") return { kind: "result", id: part.tool_use_id, text: textOf(part) };
        if (part.type === "thinking") return { kind: "reasoning", text: part.thinking };
        return { kind: role === "assistant" ? "said" : "heard", text: textOf(part) };
      }),
    ),
};
