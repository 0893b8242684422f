import { describe, expect, test } from "vitest";
import { createSandbox } from "../../support/sandbox.ts";
import { APIS, call, startConversation, WAYS } from "./support.ts";

const LEAK = "<tool_call>\n<function=record>\n<parameter=label>\na\n</parameter>\n</function>\n</tool_call>";

describe.each(WAYS)("$api, streamed: $streamed", ({ api, streamed }) => {
  const start = (...turns) => startConversation(api, turns, { streamed });

  test("repairs arguments and names, and leaves a valid call", async () => {
    const sent = [call('{"label":"a","tags":"x","n":null}'), call('{"label":"b"}', "Record", "call_2")];
    const talk = await start([...sent, call('{"label":"c"}', "record", "call_3")]);
    expect(await talk.ask()).toMatchObject({
      text: "Working.",
      calls: [
        { id: "call_1", name: "record", text: '{"label":"a","tags":["x"]}' },
        { id: "call_2", name: "record", text: '{"label":"b"}' },
        { id: "call_3", name: "record", text: '{"label":"c"}' },
      ].map(({ id, ...rest }) => (api === "ollama" ? rest : { id, ...rest })),
    });
    expect(talk.proxy.sandbox.telemetry()).toMatchObject(
      ["rewritten", "rewritten", "passed"].map((action) => ({
        host: "proxy",
        model: "qwen3-coder",
        provider: "127.0.0.1",
        action,
      })),
    );
  });

  test("runs a call that was sent as text or in the reasoning, and the provider takes both back", async () => {
    // A call in the reasoning draws a question first.
    const talk = await start({ text: LEAK, pieceSize: 4 }, ...Array(2).fill({ reasoning: LEAK, pieceSize: 4 }));
    for (const _time of [1, 2]) {
      const reply = await talk.ask();
      expect([reply.text.trim(), reply.calls]).toMatchObject(["", [{ name: "record", text: '{"label":"a"}' }]]);
      talk.answer(reply, "stored");
    }
    expect([(await talk.ask()).text, talk.refusals]).toEqual(["Done.", []]);
  });
});

describe.each(Object.keys(APIS))("%s", (api) => {
  test("repairs JSON syntax", async () => {
    const talk = await startConversation(api, [[call("{'label': 'a',}")]]);
    expect(JSON.parse((await talk.ask()).calls[0].text)).toEqual({ label: "a" });
  });

  test.each([
    ["an error gets the guidance", "Error: label is required", true],
    ["a success gets a short note", "stored", false],
  ])("the tool decides on a missing field: %s, the same in every request", async (_title, result, failed) => {
    const talk = await startConversation(api, [[call('{"n":1}')], [call('{"label":"a"}')]]);
    const reply = await talk.ask();
    expect(reply.calls).toMatchObject([{ name: "record", text: '{"n":1}' }]);
    talk.answer(reply, result, failed);
    talk.answer(await talk.ask(), "fine");
    const before = talk.seen();
    const [own, ...note] = before.at(-1).text.split(/\n+/);
    expect([own, note[0], note.length > 1]).toEqual([result, expect.stringMatching(/^\[tool-repair\].*label/), failed]);

    await talk.ask();
    expect(talk.seen().slice(0, before.length)).toEqual(before);
    // The second call has the first one's id.
    expect(talk.seen().at(-1).text).toBe("fine");
  });
});

test.each([
  [[], {}, ['{"label":"a","tags":["x"]}']],
  [[], { mode: "block" }, []],
  [["--mode", "observe"], { mode: "block" }, ['{"label":"a","tags":"x"}']],
])("the mode comes from the flags %j, then the config %j, and is otherwise assist", async (flags, config, texts) => {
  const sandbox = createSandbox();
  sandbox.configure(config);
  const talk = await startConversation("chat", [[call('{"label":"a","tags":"x"}')]], { flags, sandbox });
  expect((await talk.ask()).calls.map(({ text }) => text)).toEqual(texts);
});

test("streams that overlap are not mixed, though their calls have one id", async () => {
  const labels = Array.from({ length: 30 }, (_, at) => `stream ${at}`);
  const turn = ({ history: [{ text }] }) => ({
    text,
    calls: [{ ...call(JSON.stringify({ label: text, tags: "x" })), pauseMs: 50 }],
  });
  const { proxy } = await startConversation("chat", Array(labels.length).fill(turn));
  const ask = (content) => APIS.chat.ask(proxy.url, [{ role: "user", content }], true);
  expect(await Promise.all(labels.map(ask))).toMatchObject(
    labels.map((label) => ({ text: label, calls: [{ text: JSON.stringify({ label, tags: ["x"] }) }] })),
  );
});

test("records under the label of --host, and tells the person on stderr", async () => {
  const talk = await startConversation("chat", [[call('{"label":"a","tags":"x"}')]], { flags: ["--host", "qwen"] });
  await talk.ask();
  expect(talk.proxy.sandbox.telemetry()).toMatchObject([{ host: "qwen", tool: "record", status: "repaired" }]);
  expect((await talk.proxy.stop()).stderr).toMatch(/^tool-repair repaired record: tags .*\n$/);
});
