import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { chatChunk } from "../../real-hosts/support/scripted-model.ts";
import { call, SCHEMA, send, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

const ATTEMPT = "<tool_call>\n<function=record>\n<parameter=label>\na\n</parameter>\n";
const LEAK = `${ATTEMPT}</function>\n</tool_call>`;
const VALID = call('{"label":"a"}', "record", "call_valid");
const CUT = call('{"label":"rm -', "record", "call_cut");
const DRY_RUN = '{"label":"a","dry_run":true}';
const note = (pattern) => expect.stringMatching(new RegExp(`^\\[tool-repair\\].*${pattern}`, "s"));
const textsOf = ({ calls }) => calls.map(({ text }) => text);

// Each test plays several requests, since starting a proxy is most of its time.
describe.each(WAYS)("$api, streamed: $streamed", ({ api, streamed }) => {
  const start = (...turns) => startConversation(api, turns, { streamed });

  test("a stopped call takes the others of its reply with it, and the client gets only the next reply's", async () => {
    const first = { reasoning: "Hm.", text: "One.", calls: [VALID, CUT], cutOff: true };
    const talk = await start(first, { reasoning: "Ah.", text: "Two.", calls: [call('{"label":"b","tags":"x"}')] });
    const reply = await talk.ask();
    expect([reply.text.replace(/\n/g, ""), textsOf(reply)]).toEqual(["One.Two.", ['{"label":"b","tags":["x"]}']]);
    expect(talk.seen()).toMatchObject([
      { kind: "reasoning", text: "Hm." },
      { kind: "said", text: "One." },
      { name: "record", arguments: VALID.arguments },
      { name: "record", arguments: "{}" },
      { kind: "result", text: note("none of them ran") },
      { kind: "result", text: note("cut off") },
    ]);
    expect(reply.tokens).toEqual([1, 2]);
    expect(talk.proxy.sandbox.events()).toMatchObject([{ event: "retry", inputTokens: 1, outputTokens: 1 }]);

    talk.answer(reply, "stored");
    expect((await talk.ask()).text).toBe("Done.");
    expect(talk.seen().at(-1).text).toMatch(/^stored\s+\[tool-repair\].*tags/);
  });

  test("a call that is blocked once goes on only when the model sends it again within the request", async () => {
    const twice = [call(DRY_RUN), call(DRY_RUN, "record", "call_2")];
    const talk = await start(twice, [], [call(DRY_RUN)], [call(DRY_RUN)]);
    const first = await talk.ask();
    expect([first.calls, talk.requests.length]).toEqual([[], 2]);
    talk.answer(first, "again");
    expect([textsOf(await talk.ask()), talk.requests.length]).toEqual([[DRY_RUN], 4]);
  });

  test("after two tries, a call that must not run ends the response as text", async () => {
    const talk = await start([CUT], { text: "Now:" }, [call(DRY_RUN)]);
    const reply = await talk.ask();
    expect([reply.calls, talk.requests.length]).toEqual([[], 3]);
    expect(reply.text).toMatch(/^Working\..*\[tool-repair\] No call.*No tries are left.*dry_run/s);
  });

  test("a stall is nudged once, with its reasoning as it came and no empty message", async () => {
    const talk = await start({ reasoning: "Hm.", pieceSize: 2 }, [VALID], { text: "Next:" }, {}, {}, { status: 500 });
    const reply = await talk.ask();
    expect(textsOf(reply)).toEqual([VALID.arguments]);
    expect(talk.seen()).toMatchObject([{ kind: "reasoning", text: "Hm." }, { kind: "said" }, { text: note("") }]);
    talk.answer(reply, "stored");
    for (const [text, requests] of [
      ["Next:", 4],
      ["", 6],
    ]) {
      const stalled = await talk.ask();
      expect([stalled.text, stalled.calls, talk.requests.length]).toEqual([text, [], requests]);
      talk.answer(stalled, "go on");
    }
    expect([(await talk.ask()).text, talk.refusals]).toEqual(["Done.", []]);
  });

  test("a leak after prose is asked about: it runs if it comes again, and is otherwise shown", async () => {
    const shown = { text: `Like this.\n\n${LEAK}`, pieceSize: 7 };
    const talk = await start(
      shown,
      { text: LEAK },
      shown,
      { text: "Only shown." },
      ...Array(3).fill({ text: ATTEMPT }),
    );
    const meant = await talk.ask();
    expect([meant.text.trim(), textsOf(meant)]).toEqual(["Like this.", [VALID.arguments]]);
    const said = talk.seen().filter(({ kind }) => kind === "said");
    expect(said.map(({ text }) => text.replace(/\n/g, "")).join("")).toBe(shown.text.replace(/\n/g, ""));
    talk.answer(meant, "stored");

    const quoted = await talk.ask();
    expect([quoted.text.replace("\n\nOnly", "Only"), quoted.calls]).toEqual([`${shown.text}Only shown.`, []]);
    talk.answer(quoted, "again");
    expect([await talk.ask(), talk.requests.length]).toMatchObject([{ text: ATTEMPT, calls: [] }, 7]);
  });
});

test.each([
  ["a type that the client may coerce goes on", [], call('{"label":[1,2]}'), 1],
  ["with a host it is blocked once", ["--host", "qwen"], call('{"label":[1,2]}'), 2],
  ["so it is in a field that asks for a dry run", [], call('{"label":"a","dryRun":"maybe"}', "delete"), 2],
  ["a tool that was not offered never goes out", [], call("{}", "launch"), 3],
  ["a host refuses such a tool itself", ["--host", "qwen"], call("{}", "launch"), 1],
  ["but never gets a call with no name", ["--host", "qwen"], call("{}", ""), 3],
])("%s", async (_title, flags, sent, requests) => {
  const talk = await startConversation("chat", Array(3).fill([sent]), { flags });
  const withDryRun = { type: "object", properties: { ...SCHEMA.properties, dryRun: { type: "boolean" } } };
  const tools = Object.entries({ record: SCHEMA, delete: withDryRun }).map(([name, parameters]) => ({
    type: "function",
    function: { name, parameters },
  }));
  const reply = await talk.ask({ tools });
  expect([textsOf(reply), talk.requests.length]).toEqual([requests < 3 ? [sent.arguments] : [], requests]);
});

test("on the last try, a call that would be blocked once goes on as it was sent", async () => {
  const slips = [1, 2, 3].map((n) => call(`{"label":[${n},${n}]}`));
  const turns = slips.map((slip) => [slip]);
  const talk = await startConversation("chat", turns, { flags: ["--host", "qwen"] });
  expect([textsOf(await talk.ask()), talk.requests.length]).toEqual([[slips[2].arguments], 3]);
});

const TOOLS = [{ type: "function", function: { name: "record", parameters: SCHEMA } }];
const bodyOf = (more) =>
  JSON.stringify({ model: "m", stream: true, tools: TOOLS, messages: [{ role: "user", content: "go" }], ...more });
const piece = ({ id, name, arguments: text }) => ({
  index: 0,
  id,
  type: "function",
  function: { name, arguments: text },
});

test.each([
  ["a refusal", [chatChunk({ refusal: "No." }), chatChunk({}, "stop")]],
  ["a content filter", [chatChunk({ content: "Here:" }, "content_filter")]],
  ["an error", [chatChunk({ content: "Here:" }, "stop"), { error: { message: "overloaded" } }]],
  ["an error within a call", [chatChunk({ tool_calls: [piece(CUT)] }), { error: { message: "overloaded" } }]],
])("the model is not asked again after %s", async (_title, events) => {
  const talk = await startConversation("chat", [{ events }]);
  const { text } = await send(`${talk.proxy.url}/chat/completions`, { body: bodyOf() });
  expect([talk.requests.length, text.includes("overloaded"), text.includes("rm -")]).toEqual([
    1,
    "error" in events.at(-1),
    false,
  ]);
});

test("of several choices, only the one with a stopped call ends as text", async () => {
  const events = [VALID, CUT].map((sent, index) => ({
    ...chatChunk({}),
    choices: [{ index, delta: { role: "assistant", tool_calls: [piece(sent)] }, finish_reason: "tool_calls" }],
  }));
  const talk = await startConversation("chat", [{ events }]);
  expect([(await talk.ask({ n: 2 })).choices, talk.requests.length]).toMatchObject([
    [
      { finish_reason: "tool_calls", message: { tool_calls: [{ id: VALID.id }] } },
      { finish_reason: "stop", message: { content: note("cut off") } },
    ],
    1,
  ]);
});

test("a client that waits for our request gets no-ops, and its hanging up cancels that request", async () => {
  const second = Promise.withResolvers();
  const upstream = await startUpstream((response) => {
    if (upstream.requests.length > 1) return second.resolve(response);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chatChunk({}, "stop"))}\n\ndata: [DONE]\n\n`);
  });
  const { url, stop } = await startProxy(upstream.url);
  const headers = { authorization: "Bearer dummy", "idempotency-key": "k" };
  const client = request(`${url}/chat/completions`, { method: "POST", headers }).on("error", () => {});
  const [reply] = await once(client.end(bodyOf()), "response");
  const [noOp] = await once(
    reply.on("error", () => {}),
    "data",
  );
  expect(JSON.parse(noOp.toString().split("\n")[0].slice(6)).choices).toEqual([
    { index: 0, delta: {}, finish_reason: null },
  ]);
  const closed = once(await second.promise, "close");
  client.destroy();
  await closed;
  await stop();
  expect(upstream.requests.map((each) => [each.headers.authorization, each.headers["idempotency-key"]])).toEqual([
    ["Bearer dummy", "k"],
    ["Bearer dummy", undefined],
  ]);
});

test("signatures, reasoning details and Mistral's parts go back as they came", async () => {
  const thinking = (text) => [{ type: "thinking", thinking: [{ type: "text", text }] }];
  const detail = (fields) => [{ type: "reasoning.text", index: 0, ...fields }];
  const signed = { ...piece(CUT), extra_content: { google: { thought_signature: "c2ln" } } };
  const events = [
    chatChunk({
      role: "assistant",
      content: thinking("H"),
      reasoning_content: "",
      reasoning_details: detail({ text: "H" }),
    }),
    chatChunk({ content: thinking("m"), reasoning_details: detail({ text: "m", signature: "s" }) }),
    chatChunk({ content: "One." }),
    chatChunk({ tool_calls: [signed] }, "length"),
  ];
  const talk = await startConversation("chat", [{ events }]);
  await send(`${talk.proxy.url}/chat/completions`, { body: bodyOf() });
  expect(talk.requests[1].messages[1]).toEqual({
    role: "assistant",
    content: [...thinking("Hm"), { type: "text", text: "One." }],
    reasoning_content: "",
    reasoning_details: detail({ text: "Hm", signature: "s" }),
    tool_calls: [{ ...signed, index: undefined, function: { name: "record", arguments: "{}" } }],
  });
});
