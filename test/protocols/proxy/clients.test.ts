import { describe, expect, test } from "vitest";
import { createSandbox } from "../../support/sandbox.ts";
import { APIS, call, startConversation, startProxy } from "./support.ts";

const ATTEMPT = "<tool_call>\n<function=record>\n<parameter=label>\na\n</parameter>\n";
const LEAK = `${ATTEMPT}</function>\n</tool_call>`;
const NO_SUCH_TOOL = "Error: no such tool";
const WAYS = Object.keys(APIS).flatMap((api) => [true, false].map((streamed) => ({ api, streamed })));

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
      ],
    });
    expect(talk.proxy.sandbox.telemetry()).toMatchObject(
      ["rewritten", "rewritten", "passed"].map((action) => ({ host: "proxy", model: "qwen3-coder", action })),
    );
  });

  test("runs a call that was sent as text", async () => {
    const reply = await (await start({ text: LEAK, pieceSize: 4 })).ask();
    expect([reply.text.trim(), reply.calls]).toMatchObject(["", [{ name: "record", text: '{"label":"a"}' }]]);
  });

  test("stops a call, and a later proxy shows the model that call with the guidance", async () => {
    const text = '{"label":["a","b"]}';
    const talk = await start([call(text)]);
    const reply = await talk.ask();
    expect(reply.calls).toMatchObject([{ id: "call_1", name: "tool_repair_stopped" }]);
    talk.answer(reply, NO_SUCH_TOOL, true);
    await talk.ask();
    const seen = talk.seen();
    expect(seen.slice(-2)).toMatchObject([
      { kind: "call", name: "record", arguments: text },
      { kind: "result", text: expect.stringMatching(/^\[tool-repair\] Error: record did not run\. label/) },
    ]);
    expect(JSON.stringify(talk.requests.at(-1))).not.toMatch(/tool_repair_stopped|no such tool/);

    talk.proxy = await startProxy(talk.upstream);
    await talk.ask();
    expect(talk.seen()).toEqual(seen);
  });

  test("asks again after a broken attempt, at most twice, and the model never sees our own call", async () => {
    const talk = await start(...Array(3).fill({ text: ATTEMPT }));
    for (const _time of [1, 2]) talk.answer(await talk.ask(), NO_SUCH_TOOL, true);
    expect(await talk.ask()).toMatchObject({ text: ATTEMPT, calls: [] });
    const round = [
      { kind: "said", text: ATTEMPT },
      { kind: "heard", text: expect.stringContaining("[tool-repair]") },
    ];
    expect(talk.seen()).toMatchObject([...round, ...round]);
  });
});

describe.each(Object.keys(APIS))("%s", (api) => {
  test("repairs JSON syntax, and stops a call that is cut off", async () => {
    const talk = await startConversation(api, [
      [call("{'label': 'a',}")],
      { calls: [call('{"label":"rm -')], cutOff: true },
    ]);
    expect(JSON.parse((await talk.ask()).calls[0].text)).toEqual({ label: "a" });
    talk.answer(await talk.ask(), NO_SUCH_TOOL, true);
    await talk.ask();
    expect(talk.seen().slice(-2)).toMatchObject([
      { name: "record", arguments: "{}" },
      { text: expect.stringMatching(/cut off/) },
    ]);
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

test("a call that was stopped once runs when the model insists", async () => {
  const talk = await startConversation("chat", [
    [call('{"label":[1,2]}')],
    [call('{"label":[1,2]}', "record", "call_2")],
  ]);
  talk.answer(await talk.ask(), NO_SUCH_TOOL);
  expect((await talk.ask()).calls).toMatchObject([{ name: "record", text: '{"label":[1,2]}' }]);
});

test.each([
  [[], {}, "record", '"tags":["x"]'],
  [[], { mode: "block" }, "tool_repair_stopped", "guidance"],
  [["--mode", "observe"], { mode: "block" }, "record", '"tags":"x"'],
])(
  "the mode comes from the flags %j, then the config %j, and is otherwise assist",
  async (flags, config, name, text) => {
    const sandbox = createSandbox();
    sandbox.configure(config);
    const talk = await startConversation("chat", [[call('{"label":"a","tags":"x"}')]], { flags, sandbox });
    expect((await talk.ask()).calls).toMatchObject([{ name, text: expect.stringContaining(text) }]);
  },
);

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
