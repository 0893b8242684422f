import { expect, test } from "vitest";
import { repairStream } from "../../../src/formats/relay.ts";
import { modCodec } from "../../../src/hosts/claude-code/mod-api.ts";
import { createCallbacks, LEAK } from "../../formats/support.ts";

const engine = () => ({ kind: "engine", ref: 1 });
const text = (index, text) => ({ kind: "text", index, text });
const tool = (index, id, name) => ({ kind: "tool", index, id, name });
const input = (index, json) => ({ kind: "input", index, json });
const stop = (stopReason) => ({ kind: "stop", stopReason, usage: null });

const through = (chunks, callbacks = createCallbacks()) => Array.fromAsync(repairStream(chunks, modCodec(), callbacks));

test("chunks that need no change are the same objects, in the same order", async () => {
  const sent = [
    engine(),
    text(0, "a <"),
    engine(),
    tool(1, "a", "read"),
    input(1, "{"),
    input(1, "}"),
    engine(),
    stop("tool_use"),
  ];
  expect((await through(sent)).map((chunk) => sent.indexOf(chunk))).toEqual([...sent.keys()]);
});

test("interleaved calls each get their name and one whole input", async () => {
  const sent = [tool(0, "a", "Read"), input(0, "{'a'"), tool(1, "b", "list"), input(1, "{'b':2}"), input(0, ":1}")];
  expect(await through([...sent, engine(), stop("tool_use")])).toEqual([
    ...[tool(0, "a", "read"), input(0, '{"a":1}'), tool(1, "b", "list"), input(1, '{"b":2}')],
    ...[engine(), stop("tool_use")],
  ]);
});

test.each(['{"a', '{"a":1}'])("a retry is not joined to a first attempt of %s, which is not checked", async (json) => {
  const first = [tool(0, "a", "read"), input(0, json), engine(), engine()];
  const callbacks = createCallbacks();
  const chunks = await through([...first, tool(0, "a", "read"), input(0, "{'a':2}"), stop("tool_use")], callbacks);
  expect(chunks).toEqual([...first, tool(0, "a", "read"), input(0, '{"a":2}'), stop("tool_use")]);
  expect(callbacks.asked).toHaveLength(1);
});

test("a retry's text starts anew, and its leaked call follows the block's end", async () => {
  const first = [text(0, "```\nhal"), engine(), engine(), engine()];
  expect(await through([...first, text(0, LEAK), engine(), stop("end_turn")])).toEqual([
    ...[...first, engine()],
    ...[tool(1, expect.any(String), "read"), input(1, '{"path":"a"}'), stop("tool_use")],
  ]);
});

test("a response that fails or never stops is handed on unchecked", async () => {
  const sent = [tool(0, "a", "Read"), input(0, "{'a':1}")];
  const callbacks = createCallbacks();
  const received = [];
  function* failing() {
    yield* sent;
    throw new Error("reset");
  }
  const readAll = async () => {
    for await (const chunk of repairStream(failing(), modCodec(), callbacks)) received.push(chunk);
  };
  await expect(readAll()).rejects.toThrow("reset");
  expect([received, await through(sent, callbacks), callbacks.asked]).toEqual([sent, sent, []]);
});
