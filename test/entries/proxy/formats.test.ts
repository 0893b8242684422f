// What is particular to one API or provider, with replies given as its own JSON.
import { expect, test } from "vitest";
import { chatStream, chunk, piece, printEvents } from "../../formats/support.ts";
import { SCHEMA, send, startProxy, startUpstream } from "./support.ts";

const leak = (tool, key, value) =>
  `<tool_call>\n<function=${tool}>\n<parameter=${key}>\n${value}\n</parameter>\n</function>\n</tool_call>`;
const LEAK = leak("record", "label", "a");
const USER = [{ role: "user", content: "go" }];
const FUNCTION = { name: "record", parameters: SCHEMA };
const REQUESTS = {
  "/chat/completions": { messages: USER, tools: [{ function: FUNCTION }, { custom: { name: "patch" } }] },
  "/messages": {
    messages: USER,
    tools: [{ name: "record", input_schema: SCHEMA }, { type: "browser_toolset_20260801" }],
  },
  "/responses": {
    input: "go",
    tools: [
      { type: "function", ...FUNCTION },
      { type: "custom", name: "patch" },
    ],
  },
  "/api/chat": { messages: USER, tools: [{ function: FUNCTION }] },
};

/** A reply that is text is sent as a stream. The last one answers all further requests. */
async function ask(path, replies, more) {
  const upstream = await startUpstream((response) => {
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    response.end(typeof reply === "string" ? reply : JSON.stringify(reply));
  });
  const { url, sandbox } = await startProxy(upstream.url);
  const body = JSON.stringify({
    model: "local-model",
    stream: typeof replies[0] !== "object",
    ...REQUESTS[path],
    ...more,
  });
  const { text } = await send(url + path, { body });
  const sent = upstream.requests.map((request) => JSON.parse(request.body));
  return { text, json: () => JSON.parse(text), sent, sandbox };
}

const chatReply = (message, head) => ({ ...head, choices: [{ index: 0, message, finish_reason: "stop" }] });
const said = (...content) => ({ type: "message", role: "assistant", content });
const response = (...output) => ({ id: "r", status: "completed", output });

test("Mistral's parts are checked, and its thinking stays", async () => {
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hm." }] };
  const text = '[TOOL_CALLS]record[ARGS]{"label":"a"}';
  const reply = chatReply({ content: [thinking, { type: "text", text }] }, { model: "devstral-small" });
  expect((await ask("/chat/completions", [reply])).json().choices[0].message).toMatchObject({
    content: [thinking],
    tool_calls: [{ id: expect.stringMatching(/^[a-z\d]{9}$/i), function: { name: "record" } }],
  });
  const answer = chatStream([
    chunk({ content: [thinking] }),
    chunk({ content: [{ type: "text", text: "Done." }] }, "stop"),
  ]);
  expect(await ask("/chat/completions", [answer])).toMatchObject({ text: answer, sent: [{}] });
});

test("a router's provider is recorded, and an id for Kimi counts the conversation's calls", async () => {
  const past = { role: "assistant", tool_calls: [{ id: "c", function: { name: "record", arguments: "{}" } }] };
  const messages = [...USER, past, { role: "tool", tool_call_id: "c", content: "ok" }];
  const call = { function: { name: "record", arguments: '{"label":"a"}' } };
  const reply = chatReply({ tool_calls: [call] }, { provider: "Groq", model: "kimi-k2" });
  const { json, sandbox } = await ask("/chat/completions", [reply], { messages });
  expect(json().choices[0].message.tool_calls[0].id).toBe("functions.record:1");
  expect(sandbox.telemetry()).toMatchObject([{ provider: "Groq", model: "local-model" }]);
});

test("a leaked call of a free-form tool comes back as one", async () => {
  const text = leak("patch", "input", "*** Begin Patch");
  const chat = await ask("/chat/completions", [chatReply({ content: text })]);
  expect(chat.json().choices[0].message.tool_calls).toEqual([
    { id: expect.any(String), type: "custom", custom: { name: "patch", input: "*** Begin Patch" } },
  ]);
  const { output } = (await ask("/responses", [response(said({ type: "output_text", text }))])).json();
  expect(output.at(-1)).toMatchObject({ type: "custom_tool_call", name: "patch", input: "*** Begin Patch" });
});

test("a free-form call does not go out beside one that is stopped", async () => {
  const patch = { type: "custom_tool_call", call_id: "p", name: "patch", input: "rm" };
  const cut = { type: "function_call", call_id: "c", name: "record", arguments: '{"label":"a' };
  const streamOf = (...items) =>
    printEvents([
      ...items.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      { type: "response.completed", response: response(...items) },
    ]);
  const { text, sent } = await ask("/responses", [
    streamOf(patch, cut),
    streamOf(said({ type: "output_text", text: "No." })),
  ]);
  expect([text.includes("call_id"), text.includes("No.")]).toEqual([false, true]);
  expect(sent[1].input.slice(-2)).toMatchObject([{ type: "custom_tool_call_output", call_id: "p" }, { call_id: "c" }]);
});

test.each([
  [
    "a call of one of Anthropic's toolsets",
    "/messages",
    {
      content: [
        { type: "tool_use", id: "t", name: "record", toolset_name: "browser", input: { label: "a", tags: "x" } },
      ],
      stop_reason: "tool_use",
    },
  ],
  ["Anthropic's refusal", "/messages", { content: [], stop_reason: "refusal" }],
  ["a refusal in Responses", "/responses", response(said({ type: "refusal", refusal: "No." }))],
  ["a request for approval", "/responses", response({ type: "mcp_approval_request", id: "a" })],
  ["a picture", "/chat/completions", chatReply({ content: "Here:", images: [{ type: "image_url" }] })],
  [
    "a leak where the request names another tool",
    "/chat/completions",
    chatReply({ content: LEAK }),
    { tool_choice: { type: "custom", custom: { name: "patch" } } },
  ],
  ["structured output from Ollama", "/api/chat", { message: { content: LEAK }, done: true }, { format: "json" }],
  [
    "Ollama's lines",
    "/api/chat",
    '{"message": {"tool_calls":[{"function":{"name":"record","arguments":{"label":"a"}}}]}}\r\n{"done": true}',
  ],
  [
    "a tool that an earlier search may have found",
    "/responses",
    response({ type: "function_call", call_id: "c", name: "found", arguments: "{}" }),
    { tools: [FUNCTION, { type: "tool_search" }] },
  ],
])("%s is left alone", async (_title, path, reply, more) => {
  const { text, sent } = await ask(path, [reply], more);
  expect([text, sent.length]).toEqual([typeof reply === "string" ? reply : JSON.stringify(reply), 1]);
});

test("the calls of a reply that fails do not go out unchecked", async () => {
  const item = { type: "function_call", call_id: "c", name: "record", arguments: '{"label":"a","dry_run":true}' };
  const failed = { type: "response.failed", response: { status: "failed" } };
  const { text } = await ask("/responses", [printEvents([{ type: "response.output_item.done", item }, failed])]);
  expect(text).toBe(printEvents([failed]));
});

test("usage stays in its own last event, with the output of all replies and the input of the first", async () => {
  const usage = (input, output) => ({
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    completion_tokens_details: { reasoning_tokens: output - 1 },
  });
  const reply = (text, counted) =>
    chatStream([chunk(piece(0, "c", text, "record"), "tool_calls"), { choices: [], usage: counted }]);
  const { text, sandbox } = await ask("/chat/completions", [
    reply('{"label":"a', usage(100, 10)),
    reply('{"label":"a"}', usage(150, 20)),
  ]);
  const counts = [...text.matchAll(/^data: (\{.*"usage".*)/gm)].map(([, data]) => JSON.parse(data));
  expect(counts).toMatchObject([
    { choices: [], usage: { ...usage(100, 30), completion_tokens_details: { reasoning_tokens: 28 } } },
  ]);
  expect(sandbox.events()).toMatchObject([{ event: "retry", inputTokens: 100, outputTokens: 10 }]);
});

test("a request that a step of ours fails on goes on, and that is recorded", async () => {
  const upstream = await startUpstream();
  const { url, sandbox } = await startProxy(upstream.url);
  const body = `{"messages":[{"role":"user","content":${"[".repeat(1e5)}${"]".repeat(1e5)}}]}`;
  expect((await send(`${url}/chat/completions`, { body })).text).toBe("ok");
  expect(sandbox.events()).toMatchObject([{ event: "error", step: "request", name: "RangeError" }]);
});
