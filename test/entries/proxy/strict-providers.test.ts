// Each test has a provider that refuses a request which breaks its rule, as the real one does.
import { expect, test } from "vitest";
import { chatChunk } from "../../real-hosts/support/scripted-model.ts";
import { call, post, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

const toolCall = (text, name = "record") => ({ index: 0, id: "c", function: { name, arguments: text } });
const [CUT, VALID] = [toolCall('{"label":"rm -'), toolCall('{"label":"a"}')];
const assistantsIn = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const callsIn = (request) => assistantsIn(request).flatMap((message) => message.tool_calls ?? []);

/** Gives each of `replies` in turn, unless `accepts` refuses the request. */
async function startProvider(replies, accepts = () => true) {
  const upstream = await startUpstream((response, { body }) => {
    if (!accepts(JSON.parse(body))) return response.writeHead(400).end('{"error":{"message":"refused"}}');
    const reply = replies.shift();
    if (!Array.isArray(reply)) return response.end(JSON.stringify(reply));
    response.end(`${reply.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")}data: [DONE]\n\n`);
  });
  return { ...(await startProxy(upstream.url)), requests: upstream.requests };
}

const chatReply = (streamed, ...deltas) =>
  streamed
    ? [...deltas.map((delta) => chatChunk(delta)), chatChunk({}, "stop")]
    : { choices: [{ message: Object.assign({ role: "assistant" }, ...deltas.toReversed()), finish_reason: "stop" }] };

const hasReasoning = (request) => assistantsIn(request).every((each) => typeof each.reasoning_content === "string");
const hasOnly = (fields) => (request) =>
  assistantsIn(request).every((message) => Object.keys(message).every((field) => fields.includes(field)));
const BASIC_FIELDS = ["role", "content", "tool_calls"];
const THOUGHT_BEFORE = [
  { role: "user", content: "Hi." },
  { role: "assistant", content: "Hello.", reasoning_content: "Hm." },
  { role: "user", content: "go" },
];

const CHAT_RULES = [
  {
    rule: "Kimi and DeepSeek need reasoning_content, even an empty one",
    first: [{ reasoning_content: "" }, { reasoning_content: null, tool_calls: [CUT] }],
    accepts: hasReasoning,
  },
  { rule: "they need it on an empty reply too", first: [{ reasoning_content: "" }], accepts: hasReasoning },
  {
    rule: "they need it where only earlier replies had it",
    first: [{ tool_calls: [CUT] }],
    messages: THOUGHT_BEFORE,
    accepts: hasReasoning,
  },
  {
    rule: "Groq and Cerebras take back reasoning, but neither channel nor reasoning_content",
    first: [{ reasoning: "Hm.", channel: "analysis" }, { tool_calls: [CUT] }],
    accepts: hasOnly([...BASIC_FIELDS, "reasoning"]),
  },
  {
    rule: "Mistral takes no unknown field",
    first: [{ tool_calls: [CUT], reasoning_content: null, token_ids: [1], provider_specific_fields: { a: 1 } }],
    accepts: hasOnly(BASIC_FIELDS),
  },
  {
    rule: "Mistral takes only a plain and short tool name",
    first: [{ tool_calls: [toolCall("{}", `launch the rocket ${"now ".repeat(20)}`)] }],
    accepts: (request) => callsIn(request).every((each) => /^[\w-]{1,64}$/.test(each.function.name)),
  },
  {
    rule: "Mistral takes no user message after a result",
    first: [{ content: "" }],
    messages: [
      { role: "user", content: "go" },
      { role: "assistant", content: null, tool_calls: [VALID] },
      { role: "tool", tool_call_id: "c", content: "stored" },
    ],
    accepts: ({ messages }) => !/tool,user/.test(messages.map(({ role }) => role).join()),
  },
  {
    rule: "Gemini needs a call's thought signature",
    first: [{ tool_calls: [{ ...CUT, extra_content: { google: { thought_signature: "s" } } }] }],
    accepts: (request) => callsIn(request).every((each) => each.extra_content?.google.thought_signature === "s"),
  },
];

test.each(CHAT_RULES)("$rule", async ({ first, messages, accepts }) => {
  const replies = [true, false].flatMap((streamed) => [
    chatReply(streamed, ...first),
    chatReply(streamed, { tool_calls: [toolCall('{"label":"second"}')] }),
  ]);
  const { url } = await startProvider(replies, accepts);
  for (const streamed of [true, false])
    expect((await post("chat", url, streamed, messages && { messages })).text).toContain("second");
});

test.each(WAYS)("$api, streamed: $streamed: a name that was not offered is made valid", async ({ api, streamed }) => {
  const talk = await startConversation(api, [[call("{}", "launch it")]], { streamed });
  await talk.ask();
  expect(talk.seen().find(({ kind }) => kind === "call").name).toBe("launch_it");
});

test("a name that was offered goes back as it is", async () => {
  const talk = await startConversation("chat", [[call('{"a', "files.read")]]);
  await talk.ask({ tools: [{ type: "function", function: { name: "files.read", parameters: { type: "object" } } }] });
  expect(talk.seen().find(({ kind }) => kind === "call").name).toBe("files.read");
});

test("a call recovered from Kimi's text gets an id that Anthropic's API takes", async () => {
  const text =
    '<|tool_calls_section_begin|><|tool_call_begin|>functions.record:0<|tool_call_argument_begin|>{"label":"a"}<|tool_call_end|><|tool_calls_section_end|>';
  const talk = await startConversation("messages", [{ text }]);
  expect((await talk.ask({ model: "kimi-k2" })).calls).toMatchObject([{ id: expect.stringMatching(/^[\w-]+$/) }]);
});

test("OpenRouter's signed reasoning of two replies is never joined under one index", async () => {
  const details = (signature) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, text: "Hm", signature }] });
  const replies = [true, false].flatMap((streamed) => [
    chatReply(streamed, details("one"), { tool_calls: [CUT] }),
    chatReply(streamed, details("two"), { tool_calls: [VALID] }),
  ]);
  const { url } = await startProvider(replies);
  const signaturesIn = ({ text }) =>
    text
      .match(/"index":\d,"text":"Hm","signature":"\w+"/g)
      .join()
      .replace(/"|text|Hm/g, "");
  expect(signaturesIn(await post("chat", url, true))).toBe("index:0,:,signature:one,index:1,:,signature:two");
  expect(JSON.parse((await post("chat", url, false)).text).choices[0].message).toMatchObject(details("two"));
});

test("a joined message of Anthropic's starts with the thinking of the reply whose call it has", async () => {
  const turns = [
    { reasoning: "One.", text: "Text.", calls: [call('{"label":"rm -')] },
    { reasoning: "Two.", calls: [call('{"label":"a"}')] },
  ];
  const { said } = await (await startConversation("messages", turns, { streamed: false })).ask();
  expect(said[0].content).toMatchObject([{ thinking: "Two." }, { text: "Text." }, { type: "tool_use" }]);
});

test("OpenAI's reasoning item goes nowhere without the item that followed it", async () => {
  const reasoning = (id) => ({ type: "reasoning", id, summary: [], encrypted_content: "secret" });
  const called = (id, text) => ({ type: "function_call", id, call_id: id, name: "record", arguments: text });
  const outputs = [
    [reasoning("rs_1")],
    [reasoning("rs_2"), called("fc_2", '{"label":"rm -')],
    [reasoning("rs_3"), called("fc_3", '{"label":"a"}')],
  ];
  const isPaired = (items) =>
    items.every(({ type, id }, at) => type !== "reasoning" || items[at + 1]?.id === id.replace("rs", "fc"));
  const replies = outputs.map((output) => ({ id: "resp", status: "completed", output }));
  const { url, requests } = await startProvider(replies, ({ input }) => isPaired(input));
  const { output } = JSON.parse((await post("responses", url, false)).text);
  expect(output.map(({ id }) => id)).toEqual(["rs_3", "fc_3"]);
  expect(String(requests[2].body)).toContain("rs_2");
});
