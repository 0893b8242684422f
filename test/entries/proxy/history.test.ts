import { zstdCompressSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { editJson, insert, setTo } from "../../../src/formats/json.ts";
import { send, startProxy, startUpstream } from "./support.ts";

/** What the upstream is sent in place of this body. */
async function forwarded(path, body, headers) {
  const upstream = await startUpstream();
  await send((await startProxy(upstream.url)).url + path, { body, headers });
  return upstream.requests[0];
}

const anthropicBody = (name) => `{ "metadata": {"9": 1.0, "1": 1e400},\n "messages": [
  {"role":"assistant","content":[ {"type":"thinking","thinking":"\\u00e9,]}","signature":"c2ln"},
    {"type":"tool_use","id":"t","name":"${name}","input":{}} ]},
  {"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"done","cache_control":{}}]} ] }`;

test.each(["/v1/messages", "/v1/messages/count_tokens"])("on %s only the corrected call changes", async (path) => {
  expect((await forwarded(path, anthropicBody(""))).body.toString()).toBe(anthropicBody("unnamed_tool"));
});

test("a zstd request is corrected too, and the call keeps its namespace", async () => {
  const tools = [{ type: "namespace", name: "mcp__demo", tools: [{ type: "function", name: "record" }] }];
  const input = [
    { type: "function_call", call_id: "c", namespace: "mcp__demo", name: "record", arguments: '{"n":' },
    { type: "function_call_output", call_id: "c", output: "bad arguments" },
  ];
  const packed = zstdCompressSync(JSON.stringify({ tools, input }));
  const { body, headers } = await forwarded("/responses", packed, { "content-encoding": "zstd" });
  expect(headers).not.toHaveProperty("content-encoding");
  expect(JSON.parse(body).input).toEqual([{ ...input[0], arguments: "{}" }, input[1]]);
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
