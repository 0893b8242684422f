// Reads the calls out of a response the way clients do, trusting no more of its ids and indexes than they must.

const eventsIn = (text) =>
  text
    .split("\n")
    .map((line) => line.replace(/^data: /, ""))
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

const functionCalls = (items) => items.filter(({ type }) => type === "function_call");

function chatCalls(events) {
  const calls = [];
  for (const { delta, message } of events.flatMap(({ choices = [] }) => choices))
    for (const { index, function: piece } of (delta ?? message).tool_calls ?? []) {
      if (piece.name) calls.push({ index, name: piece.name, arguments: "" });
      calls.findLast((call) => call.index === index).arguments += piece.arguments ?? "";
    }
  return calls;
}

function messagesCalls(events) {
  const calls = [];
  for (const { content = [], content_block: block, delta } of events) {
    for (const { type, name, input } of block ? [block] : content)
      if (type === "tool_use") calls.push({ name, input, pieces: "" });
    if (delta?.partial_json) calls.at(-1).pieces += delta.partial_json;
  }
  return calls.map(({ name, input, pieces }) => ({ name, arguments: pieces || JSON.stringify(input) }));
}

/** Codex runs each item that is done, and OpenAI's SDK those that the last event lists. */
function responsesCalls(events) {
  const done = functionCalls(events.flatMap(({ type, item }) => (type === "response.output_item.done" ? item : [])));
  const last = events.at(-1);
  return [done, functionCalls((last.response ?? last).output)];
}

function ollamaCalls(events) {
  const calls = events.flatMap(({ message }) => message.tool_calls ?? []).map((call) => call.function);
  return calls.map(({ name, arguments: input }) => ({ name, arguments: JSON.stringify(input) }));
}

const READERS = {
  chat: (events) => [chatCalls(events)],
  messages: (events) => [messagesCalls(events)],
  responses: responsesCalls,
  ollama: (events) => [ollamaCalls(events)],
};

/** Gives a list of `[name, input]` for each way in which a client may read the response, and finds any call. */
export function readingsOf(api, text) {
  return READERS[api](eventsIn(text))
    .filter((calls) => calls.length > 0)
    .map((calls) => calls.map((call) => [call.name, JSON.parse(call.arguments)]));
}

export const PATHS = { chat: "/chat/completions", messages: "/messages", responses: "/responses", ollama: "/api/chat" };

/** A request that offers one tool, in each API's own form. */
export function requestFor(api, { name, schema }, prompt, more) {
  const messages = [{ role: "user", content: prompt }];
  const forms = {
    messages: { messages, tools: [{ name, input_schema: schema }] },
    responses: { input: messages, tools: [{ type: "function", name, parameters: schema }] },
  };
  const chat = { messages, tools: [{ type: "function", function: { name, parameters: schema } }] };
  return JSON.stringify({ model: "smollm2", ...(forms[api] ?? chat), ...more });
}
