import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { chatChunk } from "../../real-hosts/support/scripted-model.ts";
import { createSandbox } from "../../support/sandbox.ts";
import { APIS, call, lasting, post, startConversation, startProxy, startUpstream } from "./support.ts";

const SENTENCE = "Let me check the file again. ";
const REPEATED = `I have read it.\n\n${SENTENCE.repeat(1000)}`;
const VALID = call('{"label":"a"}');
const runaway = (field = "text") => ({ [field]: REPEATED, pieceSize: 200, cutOff: true });
const runawaysIn = ({ proxy }) =>
  proxy.sandbox.events().flatMap(({ event, kind, action }) => (event === "stall" ? `${kind} ${action}` : []));

describe.each(Object.keys(APIS))("%s", (api) => {
  test.each([
    ["text", true],
    ["reasoning", true],
    ["text", false],
  ])(
    "%s that runs away is not sent back, and the next reply's call goes out; streamed: %s",
    async (field, streamed) => {
      const talk = await startConversation(api, [runaway(field), [VALID]], { streamed });
      const { calls, said } = await talk.ask();
      expect(calls).toMatchObject([{ text: VALID.arguments }]);
      if (streamed) expect(JSON.stringify(said).length).toBeLessThan(12_000);
      expect(JSON.stringify(talk.seen()).length).toBeLessThan(400);
      expect(talk.seen().at(-1).text).toContain("repeating");
      expect(runawaysIn(talk)).toEqual(["runaway nudged"]);
    },
  );

  test("a second runaway in a row is left to run, and a failed retry is passed on", async () => {
    const talk = await startConversation(api, [runaway(), runaway(), runaway(), ...lasting({ status: 429 })]);
    expect((await post(api, talk.proxy.url, true, { max_tokens: 32_000 })).text.length).toBeGreaterThan(
      REPEATED.length,
    );
    expect([talk.requests.length, runawaysIn(talk)]).toEqual([2, ["runaway nudged", "runaway passed"]]);
    expect((await post(api, talk.proxy.url, true)).text).toContain("overloaded");
  });
});

test("the connection to a model that would never stop is closed", async () => {
  const frame = (...args) => `data: ${JSON.stringify(chatChunk(...args))}\n\n`;
  let closed;
  const upstream = await startUpstream((response) => {
    if (closed) return response.end(`${frame({ content: "Done." }, "stop")}data: [DONE]\n\n`);
    closed = once(response, "close");
    response.write(frame({ content: SENTENCE }).repeat(400));
  });
  expect((await post("chat", (await startProxy(upstream.url)).url, true)).text).toContain("Done.");
  await closed;
});

test("repetition that may be meant passes whole", async () => {
  const leaked = `<tool_call>\n<function=record>\n<parameter=label>\n${SENTENCE.repeat(500)}\n</parameter>\n</function>\n</tool_call>`;
  const texts = [
    `Here it is.\n\n\`\`\`\n${"print hello world\n".repeat(1000)}\`\`\``,
    "0, 0, 0\n".repeat(3000),
    "alice,bob,no change\n".repeat(1000),
    "| to do | not yet known |\n".repeat(1000),
    JSON.stringify(Array(1000).fill({ note: "the same note again" }), null, 2),
    "A".repeat(20_000),
    Array.from({ length: 1000 }, (_, at) => `Step ${at} is the same as before.`).join("\n"),
    SENTENCE.repeat(250),
  ];
  const turns = [...texts, leaked].map((text) => ({ text, pieceSize: 200 }));
  const talk = await startConversation("chat", [
    ...turns,
    [{ ...call(JSON.stringify({ label: REPEATED })), pieceSize: 200 }],
  ]);
  for (const text of texts) expect((await talk.ask()).text).toBe(text);
  for (const _kind of ["leaked", "real"]) expect((await talk.ask()).calls).toHaveLength(1);
  expect([talk.requests.length, runawaysIn(talk)]).toEqual([10, []]);
});

test.each([
  [{ mode: "observe" }, ["runaway passed"]],
  [{ mode: "rewrite" }, ["runaway passed"]],
  [{ disabledRules: ["runaway", "stall"] }, []],
])("with %j a runaway is read to its end", async (config, recorded) => {
  const sandbox = createSandbox();
  sandbox.configure(config);
  const talk = await startConversation("chat", [runaway()], { sandbox });
  expect((await post("chat", talk.proxy.url, true)).text).toMatch(/"finish_reason":"length"/);
  expect([talk.requests.length, runawaysIn(talk)]).toEqual([1, recorded]);
});
