import { zstdCompressSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { editJson, insert, setTo } from "../../../src/protocols/formats/json-edits.ts";
import { send, startProxy, startUpstream } from "./support.ts";

const STOPPED = { tool: "record", guidance: "Send a string.", arguments: '{"n": 12345678901234567890}' };

/** What the upstream is sent in place of this body. */
async function forwarded(path, body, headers) {
  const upstream = await startUpstream();
  await send((await startProxy(upstream.url)).url + path, { body, headers });
  return upstream.requests[0];
}

const anthropicBody = (name, input, result) => `{ "metadata": {"9": 1.0, "1": 1e400},\n "messages": [
  {"role":"assistant","content":[ {"type":"thinking","thinking":"\\u00e9,]}","signature":"c2ln"},
    {"type":"tool_use","id":"t","name":${name},"input":${input}} ]},
  {"role":"user","content":[${JSON.stringify({ type: "tool_result", tool_use_id: "t", content: result, cache_control: {} })}]} ] }`;

test.each(["/v1/messages", "/v1/messages/count_tokens"])(
  "on %s only the stopped call and its result change",
  async (path) => {
    const reminder = "<system-reminder>The user says: stop.</system-reminder>";
    const sent = anthropicBody('"tool_repair_stopped"', JSON.stringify(STOPPED), `No such tool\n\n${reminder}`);
    const { body } = await forwarded(path, sent);
    expect(body.toString()).toBe(anthropicBody('"record"', STOPPED.arguments, `Send a string.\n\n${reminder}`));
  },
);

test("a zstd request is restored too, with the call's namespace", async () => {
  const tools = [{ type: "namespace", name: "mcp__demo", tools: [{ type: "function", name: "record" }] }];
  const stopped = JSON.stringify({ ...STOPPED, tool: "mcp__demo__record" });
  const input = [
    { type: "function_call", call_id: "c", name: "tool_repair_stopped", arguments: stopped },
    { type: "function_call_output", call_id: "c", output: "unsupported call" },
  ];
  const packed = zstdCompressSync(JSON.stringify({ tools, input }));
  const { body, headers } = await forwarded("/responses", packed, { "content-encoding": "zstd" });
  expect(headers).not.toHaveProperty("content-encoding");
  expect(JSON.parse(body).input).toEqual([
    { ...input[0], namespace: "mcp__demo", name: "record", arguments: STOPPED.arguments },
    { ...input[1], output: "Send a string." },
  ]);
});

test("text that only mentions the stopped tool is left alone", async () => {
  const sent = anthropicBody('"record"', JSON.stringify(STOPPED), "tool_repair_stopped");
  expect((await forwarded("/v1/messages", sent)).body.toString()).toBe(sent);
});

test("a chat result gets its real name back, and a call that carried a note leaves no empty message", async () => {
  const stopped = (id, fields) => [
    {
      role: "assistant",
      content: "",
      reasoning_content: fields.tool ? "thought" : "",
      tool_calls: [{ id, function: { name: "tool_repair_stopped", arguments: JSON.stringify(fields) } }],
    },
    { role: "tool", tool_call_id: id, name: "tool_repair_stopped", content: "no such tool" },
  ];
  const messages = [...stopped("a", STOPPED), ...stopped("b", { guidance: "Send it again." })];
  const { body } = await forwarded("/chat/completions", JSON.stringify({ messages }));
  expect(JSON.parse(body).messages).toEqual([
    { ...messages[0], tool_calls: [{ id: "a", function: { name: "record", arguments: STOPPED.arguments } }] },
    { ...messages[1], name: "record", content: "Send a string." },
    { role: "assistant", content: "(no reply)" },
    { role: "user", content: "Send it again." },
  ]);
});

test("what a strict provider would refuse for ever is corrected, but not the start of the reply that is asked for", async () => {
  const called = (name, text) => ({
    role: "assistant",
    tool_calls: [{ id: "c", function: { name, arguments: text } }],
  });
  const [empty, user] = [
    { role: "assistant", content: "" },
    { role: "user", content: "go" },
  ];
  // DeepSeek wants the field on every message that has a call, so clients add an empty one.
  const kept = { ...called("record", '{ "n": 1.0 }'), reasoning_content: "" };
  const messages = [called("", "{}"), called("record", '{"a":'), kept, empty, user, empty];
  const { body } = await forwarded("/chat/completions", JSON.stringify({ messages }));
  const filled = { ...empty, content: "(no reply)" };
  expect(JSON.parse(body).messages).toEqual([
    called("unnamed_tool", "{}"),
    called("record", "{}"),
    kept,
    filled,
    user,
    empty,
  ]);
});

test("edits change their own values and no other, in any JSON", () => {
  const fates = fc.array(fc.constantFrom("keep", "set", "remove", "before", "after", "instead"), { minLength: 1 });
  const property = fc.property(fc.jsonValue(), fc.string(), fates, fc.nat(2), (other, key, items, indent) => {
    const print = (list) => JSON.stringify([other, { other, [`${key}.`]: list, last: other }], null, indent);
    const edits = items.flatMap((fate, at) => {
      const path = [1, `${key}.`, at];
      const remove = { path, text: undefined };
      const [before, after] = ["before", "after"].map((side) => insert(side, path, [at, side]));
      return { keep: [], set: setTo(path, at), remove, before, after, instead: [...before, remove, ...after] }[fate];
    });
    const wanted = items.flatMap(
      (fate, at) =>
        ({
          keep: [other],
          set: at,
          remove: [],
          before: [at, fate, other],
          after: [other, at, fate],
          instead: [at, "before", at, "after"],
        })[fate],
    );
    expect(JSON.parse(editJson(print(items.map(() => other)), edits))).toEqual(JSON.parse(print(wanted)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
