import { argumentEvents, END_OF_CONTENT, Pause, textOf } from "./reply.ts";

const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };

/** Scripts name a tool in a namespace `NAMESPACE__TOOL`, as other hosts name an MCP tool. */
const fullName = (namespace, name) => (namespace ? `${namespace.replace(/__$/, "")}__${name}` : name);

function splitName(name, tools = []) {
  const group = tools.find((tool) => tool.type === "namespace" && name.startsWith(fullName(tool.name, "")));
  return group ? { namespace: group.name, name: name.slice(fullName(group.name, "").length) } : { name };
}

/** Each output item: as it starts, as it ends, and the events between. */
function* items({ serial, reasoning, text, calls, tools }) {
  if (reasoning.length) {
    const start = { type: "reasoning", id: `rs_${serial}`, summary: [], content: [] };
    const part = { type: "reasoning_text", text: reasoning.join("") };
    const between = [
      { type: "response.content_part.added", part: { ...part, text: "" } },
      ...reasoning.map((delta) => ({ type: "response.reasoning_text.delta", delta })),
    ].map((event) => ({ ...event, content_index: 0 }));
    yield { start, end: { ...start, content: [part] }, between };
  }
  if (text.length) {
    const start = { type: "message", id: `msg_${serial}`, role: "assistant", status: "in_progress", content: [] };
    const part = { type: "output_text", text: text.join(""), annotations: [] };
    const between = [
      { type: "response.content_part.added", part: { ...part, text: "" } },
      ...text.map((delta) => ({ type: "response.output_text.delta", delta })),
      { type: "response.output_text.done", text: part.text },
      { type: "response.content_part.done", part },
    ].map((event) => ({ ...event, content_index: 0 }));
    yield { start, end: { ...start, status: "completed", content: [part] }, between };
  }
  for (const [position, call] of calls.entries()) {
    const id = `fc_${serial}_${position}`;
    const item = { type: "function_call", id, call_id: call.id, ...splitName(call.name, tools) };
    const between = [
      ...argumentEvents(call, (delta) => ({ type: "response.function_call_arguments.delta", delta })),
      { type: "response.function_call_arguments.done", arguments: call.arguments },
    ];
    const start = { ...item, status: "in_progress", arguments: "" };
    yield { start, end: { ...item, status: "completed", arguments: call.arguments }, between };
  }
}

function whole(reply) {
  const { serial, model, cutOff } = reply;
  const status = cutOff
    ? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
    : { status: "completed" };
  const output = [...items(reply)].map(({ end }) => end);
  return { id: `resp_${serial}`, object: "response", created_at: 1, model, ...status, output, usage };
}

export const openAiResponses = {
  path: "/responses",
  frame: (event, position) =>
    `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number: position })}\n\n`,
  ending: "",

  *events(reply) {
    const response = whole(reply);
    const { id, object, created_at, model } = response;
    yield { type: "response.created", response: { id, object, created_at, model, status: "in_progress", output: [] } };
    for (const [output_index, { start, end, between }] of [...items(reply)].entries()) {
      yield { type: "response.output_item.added", output_index, item: start };
      for (const event of between) yield event instanceof Pause ? event : { ...event, item_id: end.id, output_index };
      if (output_index === response.output.length - 1) yield END_OF_CONTENT;
      yield { type: "response.output_item.done", output_index, item: end };
    }
    yield { type: `response.${response.status}`, response };
  },

  whole,

  tools: ({ tools = [] }) =>
    tools.flatMap((tool) =>
      (tool.tools ?? [tool]).map(({ name, type, parameters }) => ({
        name: fullName(tool.tools && tool.name, name ?? type),
        schema: parameters,
      })),
    ),

  history: ({ input }) =>
    [input].flat().map((item) => {
      if (item.type === "function_call")
        return { kind: "call", id: item.call_id, name: fullName(item.namespace, item.name), arguments: item.arguments };
      if (item.type === "function_call_output") return { kind: "result", id: item.call_id, text: textOf(item.output) };
      if (item.type === "reasoning") return { kind: "reasoning", text: textOf(item) };
      return { kind: item.role === "assistant" ? "said" : "heard", text: textOf(item) };
    }),
};
