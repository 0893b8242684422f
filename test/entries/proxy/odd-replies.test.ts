// Copies of one call, a plain stop after calls, and a patch in the wrong form, through the proxy.
import { describe, expect, test } from "vitest";
import { anthropicMessages } from "../../real-hosts/support/wire/anthropic-messages.ts";
import { openAiChat } from "../../real-hosts/support/wire/openai-chat.ts";
import { openAiResponses } from "../../real-hosts/support/wire/openai-responses.ts";
import { PATHS, readingsOf, requestFor } from "../../support/calls-in-response.ts";
import { createSandbox } from "../../support/sandbox.ts";
import { call, SCHEMA, send, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

const [A, B] = ['{"label":"a"}', '{"label":"b"}'];
const callsOf = (texts) => texts.map((text, at) => call(text, "record", `call_${at}`));
const copies = (count) => Array(count).fill(A);
const texts = ({ calls }) => calls.map(({ text }) => text);
const TOOL = { name: "record", schema: SCHEMA };

/** A proxy whose upstream gives these events to every request. Returns a function that asks it for a stream. */
async function proxyOf(api, wire, events, config = {}) {
  const stream = events.map(wire.frame).join("") + wire.ending;
  const upstream = await startUpstream((response) =>
    response.setHeader("content-type", "text/event-stream").end(stream),
  );
  const sandbox = createSandbox();
  sandbox.configure(config);
  const { url } = await startProxy(upstream.url, [], { sandbox });
  return async (more) =>
    (await send(url + PATHS[api], { body: requestFor(api, TOOL, "go", { stream: true, ...more }) })).text;
}

const eventsOf = (wire, calls, more) =>
  [...wire.events({ serial: 1, model: "m", reasoning: [], text: [], calls, ...more })].filter(
    (event) => typeof event === "object",
  );

describe("copies of one call", () => {
  test.each(WAYS)("on $api (streamed: $streamed), ten run once, nine all run, and ten again all run", async (way) => {
    const ten = callsOf([...copies(9), '{ "label": "a" }', B]);
    const talk = await startConversation(way.api, [callsOf(Array(9).fill(B)), ten, ten], way);
    const few = await talk.ask();
    expect(few.calls).toHaveLength(9);
    talk.answer(few, "ok");
    const first = await talk.ask();
    expect(texts(first)).toEqual([A, B]);
    talk.answer(first, "ok");
    expect((await talk.ask()).calls).toHaveLength(11);
    expect(talk.seen().at(-2).text).toContain("10 times, and it ran once");
    expect(talk.seen().at(-1).text).not.toContain("ran once");
    expect(talk.refusals).toEqual([]);
    await talk.proxy.stop();
    expect(talk.proxy.sandbox.events().filter(({ event }) => event === "copies")).toMatchObject([
      { tool: "record", count: 10, action: "dropped" },
      { tool: "record", count: 10, action: "passed" },
    ]);
  });

  test.each(WAYS)("on $api (streamed: $streamed), copies up to the token limit run once", async (way) => {
    const talk = await startConversation(way.api, [{ calls: callsOf(copies(3)), cutOff: true }], way);
    expect(texts(await talk.ask())).toEqual([A]);
    expect(talk.requests).toHaveLength(1);
  });

  test.each(WAYS)("on $api (streamed: $streamed), a stopped call after copies gets its own note", async (way) => {
    const stopped = call(B, "deploy", "stopped");
    const talk = await startConversation(way.api, [[...callsOf(copies(10)), stopped], callsOf([B])], way);
    expect(texts(await talk.ask())).toEqual([B]);
    expect(talk.seen().filter(({ kind }) => kind === "result")).toMatchObject([
      { text: expect.stringContaining("none of them ran") },
      { text: expect.stringContaining("deploy did not run") },
    ]);
  });

  test.each([
    ["chat", openAiChat, '"finish_reason":"tool_calls"'],
    ["messages", anthropicMessages, '"stop_reason":"tool_use"'],
    ["responses", openAiResponses, "event: response.completed"],
  ])("on %s, a last copy that is cut off goes too, and the reply ends as one with calls", async (api, wire, finish) => {
    const ask = await proxyOf(api, wire, eventsOf(wire, callsOf([...copies(50), '{"lab']), { cutOff: true }));
    const text = await ask();
    expect(readingsOf(api, text).flat()).toEqual(Array(api === "responses" ? 2 : 1).fill(["record", { label: "a" }]));
    expect(text).toContain(finish);
  });

  test("two run once if parallel calls are off, also when the request is sent again", async () => {
    const ask = await proxyOf("chat", openAiChat, eventsOf(openAiChat, callsOf(copies(2))));
    const counts = [];
    for (const parallel of [false, false, true])
      counts.push(readingsOf("chat", await ask({ parallel_tool_calls: parallel }))[0].length);
    expect(counts).toEqual([1, 1, 2]);
  });

  test.each([{ mode: "rewrite" }, { mode: "observe" }, { disabledRules: ["copies"] }])(
    "%j lets all go",
    async (config) => {
      const ask = await proxyOf("chat", openAiChat, eventsOf(openAiChat, callsOf(copies(10))), config);
      expect(readingsOf("chat", await ask())[0]).toHaveLength(10);
    },
  );

  test("a provider that stored the reply gets a result for each copy", async () => {
    const events = eventsOf(openAiResponses, callsOf(copies(2)));
    const upstream = await startUpstream((response) =>
      response.setHeader("content-type", "application/json").end(JSON.stringify(events.at(-1).response)),
    );
    const { url } = await startProxy(upstream.url);
    const ask = (more) => send(`${url}/responses`, { body: requestFor("responses", TOOL, "go", more) });
    await ask({ parallel_tool_calls: false });
    await ask({
      previous_response_id: "resp_1",
      input: [{ type: "function_call_output", call_id: "call_0", output: "ok" }],
    });
    expect(JSON.parse(upstream.requests[1].body).input.map((item) => item.call_id)).toEqual(["call_1", "call_0"]);
  });
});

describe("a reply with calls and a plain stop", () => {
  const withFinish = (wire, from, to) => JSON.parse(JSON.stringify(eventsOf(wire, callsOf([A]))).replace(from, to));
  const [CALLS, STOP] = ['"finish_reason":"tool_calls"', '"finish_reason":"stop"'];

  test("finishes with tool_calls, unless the request forced that tool", async () => {
    const ask = await proxyOf("chat", openAiChat, withFinish(openAiChat, CALLS, STOP));
    expect(await ask()).toContain(CALLS);
    expect(await ask({ tool_choice: "required" })).toContain(CALLS);
    expect(await ask({ tool_choice: { type: "function", function: { name: "record" } } })).toContain(STOP);
  });

  test("finishes with tool_use on Anthropic's API", async () => {
    const events = withFinish(anthropicMessages, '"stop_reason":"tool_use"', '"stop_reason":"end_turn"');
    expect(await (await proxyOf("messages", anthropicMessages, events))()).toContain('"stop_reason":"tool_use"');
  });

  test("stays as it is in observe", async () => {
    const ask = await proxyOf("chat", openAiChat, withFinish(openAiChat, CALLS, STOP), { mode: "observe" });
    expect(await ask()).toContain(STOP);
  });
});

describe("apply_patch", () => {
  const PATCH = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch";
  const WRAPPED = JSON.stringify({ command: ["apply_patch", PATCH] });
  const asFunction = (text, name = "apply_patch") => ({ type: "function_call", name, arguments: text });
  const asCustom = (input, name = "apply_patch") => ({ type: "custom_tool_call", name, input });
  const tools = ["apply_patch", "store"].map((name) => ({ type: "custom", name }));

  /** Sends the items in one reply. Returns them as their `done` events have them, which is what Codex runs. */
  async function received(sent, config) {
    const output = sent.map((item, at) => ({ id: `item_${at}`, call_id: `call_${at}`, ...item }));
    const events = output.flatMap((item, output_index) => {
      const field = "input" in item ? "input" : "arguments";
      return [
        { type: "response.output_item.added", output_index, item: { ...item, [field]: "" } },
        { type: `response.${item.type}_${field}.delta`, output_index, item_id: item.id, delta: item[field] },
        { type: "response.output_item.done", output_index, item },
      ];
    });
    const completed = { type: "response.completed", response: { id: "r", status: "completed", output } };
    const text = await (await proxyOf("responses", openAiResponses, [...events, completed], config))({ tools });
    const got = text.match(/^data: .*/gm).map((line) => JSON.parse(line.slice(6)));
    const done = got.flatMap(({ type, item }) => (type === "response.output_item.done" ? item : []));
    expect(got.at(-1).response.output).toEqual(done);
    expect(got.flatMap(({ delta }) => delta ?? [])).toEqual(done.map((item) => item.input ?? item.arguments));
    return done.map(({ id: _id, call_id: _callId, status: _status, ...item }) => item);
  }

  test("called as a function or wrapped in JSON, it becomes the free-form call", async () => {
    const wrapped = [
      JSON.stringify({ patch: PATCH }),
      JSON.stringify({ input: PATCH }),
      WRAPPED,
      JSON.stringify(PATCH),
    ];
    const sent = [...wrapped.flatMap((text) => [asFunction(text), asCustom(text)]), asFunction(PATCH), asCustom(PATCH)];
    expect(await received(sent)).toEqual(sent.map(() => asCustom(PATCH)));
  });

  test("it stays as it is where a value would be lost, there is no patch, or the tool is another", async () => {
    const sent = [
      asFunction(JSON.stringify({ patch: PATCH, workdir: "sub" })),
      asFunction(`{"patch":"other",${JSON.stringify({ patch: PATCH }).slice(1)}`),
      asCustom('{"path":"a.txt"}'),
      asCustom(JSON.stringify({ input: PATCH }), "store"),
    ];
    expect(await received(sent)).toEqual(sent);
  });

  test("the rule can be turned off", async () => {
    expect(await received([asCustom(WRAPPED)], { disabledRules: ["free-form"] })).toEqual([asCustom(WRAPPED)]);
  });
});
