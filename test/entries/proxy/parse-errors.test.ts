// The server fails to parse the model's call, and the official clients still get an ordinary reply.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { NOTES } from "../../real-hosts/support/notes.ts";
import {
  errorsWithCall,
  errorsWithoutCall,
  JSON_ERROR,
  OLLAMA_V1,
  PEG_ERROR,
} from "../../real-hosts/support/parse-errors.ts";
import { chatChunk } from "../../real-hosts/support/scripted-model.ts";
import { createSandbox, read, write } from "../../support/sandbox.ts";
import { APIS, call, lasting, send, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

const labelsOf = ({ calls }) => calls.map(({ text }) => JSON.parse(text).label);
const valid = (label) => [call(JSON.stringify({ label }))];
const WITH_CALL = errorsWithCall("record");
const WITHOUT_CALL = errorsWithoutCall("record");
const PEG_STATUS = WITHOUT_CALL["peg-status"];
const PEG_EVENT = WITHOUT_CALL["peg-event"];

describe.each(WAYS)("$api, streamed: $streamed", ({ api, streamed }) => {
  test("a call that the error holds is repaired, with no further request", async () => {
    const talk = await startConversation(api, Object.values(WITH_CALL), { streamed });
    for (const [at, [label, error]] of Object.entries(WITH_CALL).entries()) {
      const reply = await talk.ask();
      expect([labelsOf(reply), reply.text]).toEqual([[label], (streamed && error.text) || ""]);
      expect(talk.requests).toHaveLength(at + 1);
      talk.answer(reply, "ok");
    }
    expect(talk.refusals).toEqual([]);
  });

  test("after any other parse error the model is told, and asked again", async () => {
    const errors = Object.entries({ ...WITHOUT_CALL, ...(api === "chat" && streamed && { OLLAMA_V1 }) });
    const talk = await startConversation(
      api,
      errors.flatMap(([label, error]) => [error, valid(label)]),
      { streamed },
    );
    for (const [label] of errors) {
      const reply = await talk.ask();
      expect(labelsOf(reply)).toEqual([label]);
      expect(talk.seen().at(-1).text).toMatch(NOTES.parseError);
      talk.answer(reply, "ok");
    }
    expect(talk.refusals).toEqual([]);
  });

  test("after the last try the client gets the error", async () => {
    const turns = [PEG_STATUS, PEG_EVENT, PEG_STATUS, PEG_EVENT, PEG_STATUS, PEG_EVENT];
    const talk = await startConversation(api, turns, { streamed });
    const body = JSON.stringify({ model: "m", messages: talk.history, tools: [TOOL], stream: streamed });
    const failure = () =>
      api === "ollama"
        ? send(`${talk.proxy.url}/api/chat`, { body }).then(({ text }) => text)
        : talk.ask().then(JSON.stringify, (error) => `${error.message} ${JSON.stringify(error)}`);
    for (const requests of [3, 6]) {
      expect(await failure()).toContain("peg-native");
      expect(talk.requests).toHaveLength(requests);
    }
  });
});

const TOOL = { type: "function", function: { name: "record", parameters: { type: "object" } } };

test("a retry that fails for another reason gives the client that failure", async () => {
  const talk = await startConversation("chat", [PEG_STATUS, { status: 429 }, PEG_EVENT, ...lasting({ status: 429 })]);
  await expect(talk.ask()).rejects.toMatchObject({ status: 429 });
  await expect(talk.ask()).rejects.toThrow("overloaded");
});

test("a quoted call does not run if it is one of several, an echo, or past repair", async () => {
  const quoting = WITH_CALL["llama-event"];
  const slip = "tool call validation failed: missing properties: 'label'";
  const groq = (more) => ({ status: 400, body: { error: { message: slip, code: "tool_use_failed", ...more } } });
  const errors = [
    { ...quoting, calls: valid("first") },
    groq({ failed_generation: '{"name":"record","arguments":{"n":1}}' }),
    groq(),
    quoting,
  ];
  const talk = await startConversation(
    "chat",
    errors.flatMap((error) => [error, valid("again")]),
  );
  const notes = [];
  for (const error of errors) {
    if (error === quoting) talk.history.push({ role: "user", content: quoting.failWith.error.message });
    expect(labelsOf(await talk.ask())).toEqual(["again"]);
    notes.push(talk.seen().at(-1).text);
  }
  expect(notes.map((note) => note.includes("label"))).toEqual([false, true, true, false]);
});

describe("what passes untouched", () => {
  const user = { role: "user", content: "go" };
  const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
  const text = event(chatChunk({ content: "Hi" }));
  const empty = event(chatChunk({ content: "" }));
  const peg = JSON.stringify(PEG_ERROR);
  const quoting = { error: { message: `invalid input {"content": "XML syntax error on line 3"}` } };

  async function expectUntouched(cases, flags, options) {
    let answer;
    const upstream = await startUpstream((response) =>
      response
        .writeHead(answer.status, { "content-type": answer.status === 200 ? "text/event-stream" : "application/json" })
        .end(answer.text),
    );
    const proxy = await startProxy(upstream.url, flags, options);
    for (const [status, sent, more] of cases) {
      answer = { status, text: sent };
      const body = JSON.stringify({ model: "m", messages: [user], tools: [TOOL], stream: true, ...more });
      expect(await send(`${proxy.url}/chat/completions`, { body })).toMatchObject(answer);
    }
    expect(upstream.requests).toHaveLength(cases.length);
    await proxy.stop();
    return proxy.sandbox.telemetry();
  }

  test("other errors, and replies in which no call was possible", async () => {
    const records = await expectUntouched([
      [500, '{"error":{"message":"out of memory"}}'],
      [500, "not JSON"],
      [400, JSON.stringify(quoting)],
      [429, peg],
      [200, text + event({ error: { message: "out of memory" } })],
      [200, text],
      [200, empty],
      [200, `${text}${empty}data: [DONE]\n\n`],
      [500, peg, { tools: undefined }],
      [500, peg, { tool_choice: "none" }],
      [500, peg, { response_format: { type: "json_object" } }],
      [500, peg, { n: 2 }],
      [500, peg, { messages: [user, { role: "assistant", content: "Sure," }] }],
    ]);
    expect(records).toEqual([]);
  });

  const both = [
    [500, peg],
    [200, text + event(WITH_CALL["llama-event"].failWith)],
  ];

  test("any parse error outside assist, where it is only recorded", async () => {
    const passed = { status: "rejected", action: "passed", rules: ["parse-error"] };
    expect(await expectUntouched(both, ["--mode", "rewrite"])).toMatchObject([passed, passed]);
  });

  test("any parse error once the rule is disabled", async () => {
    const sandbox = createSandbox();
    write(join(sandbox.home, ".tool-repair/config.json"), JSON.stringify({ disabledRules: ["parse-error"] }));
    expect(await expectUntouched(both, [], { sandbox })).toEqual([]);
  });

  test("llama.cpp's error about a broken call in the history", async () => {
    const broken = { id: "a", type: "function", function: { name: "record", arguments: '{"label":' } };
    const messages = [
      user,
      { role: "assistant", tool_calls: [broken] },
      { role: "tool", tool_call_id: "a", content: "x" },
    ];
    // In any other mode the proxy mends such a history before the server sees it.
    const cases = [[500, recorded("history-error-chat.json"), { messages }]];
    expect(await expectUntouched(cases, ["--mode", "observe"])).toEqual([]);
    expect(JSON.parse(cases[0][1]).error.message).toContain(JSON_ERROR.error.message);
  });
});

/** From a real llama-server, whose model was made to finish a call with a trailing comma. */
const recorded = (name) => read(join(import.meta.dirname, "llama-server", name));

test.each([
  ["chat", "json"],
  ["chat", "sse"],
  ["messages", "sse"],
  ["responses", "sse"],
])("llama-server's own error on %s, as %s, becomes the call", async (api, form) => {
  const upstream = await startUpstream((response) =>
    response
      .writeHead(form === "sse" ? 200 : 500, {
        "content-type": form === "sse" ? "text/event-stream" : "application/json",
      })
      .end(recorded(`parse-error-${api}.${form}`)),
  );
  const { url } = await startProxy(upstream.url);
  const [name, schema] = ["read_file", { type: "object", properties: { path: { type: "string" } } }];
  const tool = {
    chat: { type: "function", function: { name, parameters: schema } },
    messages: { name, input_schema: schema },
    responses: { type: "function", name, parameters: schema },
  }[api];
  const messages = [{ role: "user", content: "Read notes.txt" }];
  if (api === "responses") {
    // OpenAI's client cannot follow llama.cpp's stream on this route, with or without an error in it.
    const body = JSON.stringify({ model: "smollm2", input: messages, tools: [tool], stream: true });
    const last = JSON.parse((await send(`${url}/responses`, { body })).text.split("data: ").at(-1));
    expect(last).toMatchObject({ type: "response.completed", response: { output: [{ name }] } });
    expect(JSON.parse(last.response.output[0].arguments)).toEqual({ path: "notes.txt" });
  } else {
    const { calls } = await APIS[api].ask(url, messages, form === "sse", { model: "smollm2", tools: [tool] });
    expect(calls.map((each) => [each.name, JSON.parse(each.text)])).toEqual([[name, { path: "notes.txt" }]]);
  }
  expect(upstream.requests).toHaveLength(1);
});

test("stats shows parse errors as a kind of their own, by model and provider", async () => {
  const talk = await startConversation("chat", [WITH_CALL["llama-status"], PEG_EVENT, valid("a")]);
  talk.answer(await talk.ask(), "ok");
  await talk.ask();
  await talk.proxy.stop();
  const { sandbox } = talk.proxy;
  const origin = { model: "qwen3-coder", provider: "127.0.0.1" };
  expect(sandbox.telemetry()).toMatchObject([
    { ...origin, tool: "record", status: "repaired", action: "rewritten", rules: ["parse-error", "json-syntax"] },
    { ...origin, status: "rejected", action: "blocked", rules: ["parse-error"] },
    { status: "valid" },
  ]);
  const { models } = JSON.parse((await sandbox.cli(["stats", "--json"])).stdout);
  expect(models).toMatchObject([{ name: origin.model, providers: [{ name: origin.provider }] }]);
  expect(models[0].providers[0].kinds[0]).toMatchObject({ name: "parse-error", faults: 2 });
});
