import { readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { createSandbox, write } from "../../support/sandbox.ts";
import { APIS, call, SCHEMA, send, startConversation, startProxy } from "./support.ts";

const LEAK = "<tool_call>\n<function=record>\n<parameter=label>\na\n</parameter>\n</function>\n</tool_call>";
const [VALID, FAULTY, CUT] = ['{"label":"a","tags":["x"]}', '{"label":"a","tags":"x"}', '{"label":"a'];
const DRY_RUN = '{"label":"a","dry_run":true}';
const hasNote = (talk) => talk.seen().at(-1).text.includes("[tool-repair]");

/** Conversations that all begin with the same prompt, and send no header. */
async function startTwins(turns) {
  const talk = await startConversation("chat", turns);
  const begin = async () => {
    const history = [{ role: "user", content: "go" }];
    let reply = await APIS.chat.ask(talk.proxy.url, history, true);
    const goOn = async (result = "stored") => {
      history.push(...reply.said, ...APIS.chat.results(reply.calls, result));
      reply = await APIS.chat.ask(talk.proxy.url, history, true);
      return hasNote(talk);
    };
    return { calls: reply.calls, goOn };
  };
  return { talk, begin };
}

describe("conversations with the same prompt and call ids", () => {
  test("share no repeat", async () => {
    const { begin } = await startTwins([[call(DRY_RUN)], [], [call(DRY_RUN)], []]);
    expect([(await begin()).calls, (await begin()).calls]).toEqual([[], []]);
  });

  test("each get the note that is given once, and only their own", async () => {
    const { begin } = await startTwins([FAULTY, '{"label":"b"}', FAULTY].map((text) => [call(text)]));
    const [first, other, twin] = [await begin(), await begin(), await begin()];
    expect([await other.goOn(), await first.goOn(), await twin.goOn()]).toEqual([false, true, true]);
  });

  test("do not get each other's note where a repair has made their calls equal", async () => {
    const { begin } = await startTwins([[call(VALID)], [call(FAULTY)]]);
    const [valid] = [await begin(), await begin()];
    expect(await valid.goOn()).toBe(false);
  });

  test("make no loop together", async () => {
    const { begin } = await startTwins(Array(9).fill([call(VALID)]));
    const twins = [await begin(), await begin(), await begin()];
    for (const expected of [false, false, true]) for (const twin of twins) expect(await twin.goOn()).toBe(expected);
  });
});

test.each(Object.keys(APIS))(
  "%s: two proxies that take turns run the same calls as one, and see a loop",
  async (api) => {
    const turns = [[call(FAULTY)], [call(DRY_RUN)], [call(CUT)], { text: LEAK }, { text: "Next:" }, [call(DRY_RUN)]];
    turns.push([call(DRY_RUN)], ...Array(3).fill([call(VALID)]), []);
    const talk = await startConversation(api, [...turns, ...turns], { streamed: false });
    const second = await startProxy(talk.upstream);
    const play = async (proxies) => {
      talk.history.length = 1;
      const ran = [];
      for (let at = 0; ; at++) {
        talk.proxy = proxies[at % proxies.length];
        const reply = await talk.ask();
        if (reply.calls.length === 0) return { ran, last: talk.seen().at(-1).text };
        ran.push(reply.calls[0].text);
        talk.answer(reply, "stored");
      }
    };
    const first = talk.proxy;
    const alone = await play([first]);
    expect(alone).toEqual({
      ran: [VALID, '{"label":"a"}', DRY_RUN, VALID, VALID, VALID],
      last: expect.stringContaining("3 times"),
    });
    expect([await play([first, second]), talk.refusals]).toEqual([alone, []]);
  },
);

test("a request that is sent again gets the same note, and its results count once", async () => {
  const talk = await startConversation("chat", [[call(FAULTY)], { status: 503 }, { status: 503 }]);
  talk.answer(await talk.ask(), "stored");
  for (const _time of [1, 2]) await expect(talk.ask()).rejects.toThrow("503");
  await talk.ask();
  expect(talk.requests.slice(2).map(({ history }) => history)).toEqual(Array(2).fill(talk.requests[1].history));
  expect([hasNote(talk), talk.proxy.sandbox.events()]).toEqual([true, []]);
});

describe.each([true, false])("where the provider keeps the history, streamed: %s", (streamed) => {
  const IMAGE = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
  const outputs = ({ calls }, output) => calls.map(({ id }) => ({ type: "function_call_output", call_id: id, output }));

  /** Each request goes on from the one before, and after `restarts` through a new proxy. */
  async function start(turns, { restarts = false, ...fields } = {}) {
    const talk = await startConversation("responses", turns, { streamed });
    let last;
    const ask = async (input) => {
      if (restarts && last) talk.proxy = await startProxy(talk.upstream);
      const earlier = fields.conversation ? fields : { previous_response_id: last?.id };
      last = await APIS.responses.ask(talk.proxy.url, input, streamed, earlier);
      return last;
    };
    return { talk, ask };
  }

  const THROUGH_EVERYTHING = [
    { text: LEAK },
    [call(CUT, "record", "cut")],
    [call(FAULTY, "record", "faulty")],
    ...["a", "b", "c"].map((id) => [call(CUT, "record", id)]),
  ];

  test.each([{}, { restarts: true }])(
    "a task goes through a recovered call, a stop and used-up tries: %j",
    async (options) => {
      const { talk, ask } = await start(THROUGH_EVERYTHING, options);
      const second = await ask(outputs(await ask("go"), [{ type: "input_text", text: "a picture" }, IMAGE]));
      expect(talk.requests[1].input.at(-1)).toMatchObject({ role: "user", content: expect.arrayContaining([IMAGE]) });
      expect([second.calls[0].text, (await ask(outputs(second, "stored"))).calls]).toEqual([VALID, []]);
      expect((await ask("go on")).text).toBe("Done.");
      expect(JSON.stringify(talk.requests.at(-1).history)).toMatch(/a picture.*stored.*go on/);
      if (!options.restarts)
        expect([talk.refusals, talk.requests[3].history.at(-1).text]).toEqual([[], expect.stringContaining("tags")]);
    },
  );

  test("a conversation gets each item once", async () => {
    const { talk, ask } = await start(THROUGH_EVERYTHING.slice(1), { conversation: "conv_1" });
    await ask(outputs(await ask("go"), "stored"));
    expect([(await ask("go on")).text, talk.refusals]).toEqual(["Done.", []]);
    const ids = (kind) => talk.seen().flatMap((entry) => (entry.kind === kind ? entry.id : []));
    expect([ids("call"), ids("result")]).toEqual(Array(2).fill(["cut", "faulty", "a", "b", "c"]));
  });

  const copies = (text) => Array.from({ length: 10 }, (_, at) => call(text, "record", `copy_${at}`));

  test.each([{}, { conversation: "conv_1" }])("copies beside a stopped call are answered: %j", async (fields) => {
    const { talk, ask } = await start([[...copies(VALID), call(CUT, "record", "cut")], [call(VALID)]], fields);
    const reply = await ask("go");
    expect([reply.calls.length, (await ask(outputs(reply, "stored"))).text, talk.refusals]).toEqual([1, "Done.", []]);
  });

  test("a conversation still gets the results of copies if the request that first brings them fails", async () => {
    const { talk, ask } = await start([copies(VALID), { status: 429 }], { conversation: "conv_1" });
    const results = outputs(await ask("go"), "stored");
    await expect(ask(results)).rejects.toThrow("429");
    expect([(await ask(results)).text, talk.refusals]).toEqual(["Done.", []]);
  });

  test("a failed retry is sent again by the proxy, since the client's request is in the conversation already", async () => {
    const busy = { status: 429, headers: { "retry-after": "0" } };
    const turns = [[call(VALID)], [call(CUT, "record", "cut")], busy, [call(VALID, "record", "whole")]];
    const talk = await startConversation("responses", turns, { streamed });
    const { responses } = new OpenAI({ baseURL: talk.proxy.url, apiKey: "dummy" });
    const tools = [{ type: "function", name: "record", parameters: SCHEMA }];
    async function ask(input) {
      const params = { model: "m", tools, input, conversation: "conv_1" };
      const { output } = await (streamed ? responses.stream(params).finalResponse() : responses.create(params));
      return output.flatMap((item) => item.call_id ?? []);
    }
    const [id] = await ask("go");
    expect([await ask(outputs({ calls: [{ id }] }, "stored")), talk.refusals]).toEqual([["whole"], []]);
  });

  test("a conversation gets the results of copies only once, also from requests that offer no tools", async () => {
    const talk = await startConversation("responses", [copies(VALID)], { streamed });
    const ask = (input, more) => APIS.responses.ask(talk.proxy.url, input, streamed, { conversation: "c", ...more });
    await ask(outputs(await ask("go"), "stored"), { tools: [] });
    expect([(await ask("go on")).text, talk.refusals]).toEqual(["Done.", []]);
  });

  test("a note stays in its conversation", async () => {
    const { talk } = await start([[call(FAULTY)], [call(VALID)]]);
    const ask = (input, more) => APIS.responses.ask(talk.proxy.url, input, streamed, more);
    const noted = [];
    for (const reply of [await ask("go"), await ask("go")].reverse()) {
      await ask(outputs(reply, "stored"), { previous_response_id: reply.id });
      noted.push(hasNote(talk));
    }
    expect(noted).toEqual([false, true]);
  });

  test.each([
    [{}, 3],
    [{ restarts: true }, 4],
  ])("an echo of what an earlier request showed does not run: %j", async (options, requests) => {
    const { talk, ask } = await start([[], [], { text: LEAK }], options);
    await ask(`A page:\n${LEAK}`);
    await ask("Thanks.");
    expect([(await ask("Show its end.")).calls, talk.requests.length]).toEqual([[], requests]);
  });

  test("a reference to a recovered call is not sent on", async () => {
    const talk = await startConversation("responses", [{ text: LEAK }], { streamed });
    const reply = await talk.ask();
    talk.history.push(...reply.said.map(({ id }) => ({ type: "item_reference", id })), ...outputs(reply, "stored"));
    talk.proxy = await startProxy(talk.upstream);
    expect([(await talk.ask()).text, talk.refusals]).toEqual(["Done.", []]);
    expect(talk.seen()).toMatchObject([{ text: LEAK }, { kind: "heard", text: expect.stringMatching(/stored$/) }]);
  });
});

test.each([
  ["in the workspace", true, {}, "if a:\n    b"],
  ["without a workspace", false, {}, "if a:\n\tb"],
  ["for a remote client", true, { "x-forwarded-for": "192.0.2.1" }, "if a:\n\tb"],
])("an edit after a read that only the history shows, %s", async (_title, hasWorkspace, headers, oldText) => {
  const sandbox = createSandbox();
  const file = write(join(sandbox.workspace, "a.py"), "if a:\n    b\n");
  const edit = call(JSON.stringify({ file_path: file, old_string: "if a:\n\tb", new_string: "if a:\n\tc" }), "edit");
  const flags = ["--host", "qwen", ...(hasWorkspace ? ["--workspace", sandbox.workspace] : [])];
  const talk = await startConversation("chat", [[edit]], { sandbox, flags });
  const read = { id: "r", function: { name: "read_file", arguments: JSON.stringify({ file_path: file }) } };
  const messages = [
    ...talk.history,
    { role: "assistant", tool_calls: [read] },
    ...APIS.chat.results([read], readFileSync(file, "utf8")),
  ];
  const tools = ["read_file", "edit"].map((name) => ({ function: { name, parameters: { type: "object" } } }));
  const { text } = await send(`${talk.proxy.url}/chat/completions`, {
    headers,
    body: JSON.stringify({ tools, messages }),
  });
  expect(JSON.parse(JSON.parse(text).choices[0].message.tool_calls[0].function.arguments).old_string).toBe(oldText);
});
