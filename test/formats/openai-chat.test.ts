import fc from "fast-check";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { chatBodyCodec, chatStreamCodec } from "../../src/formats/chat/codec.ts";
import {
  answering,
  chatStream,
  chunk,
  createCallbacks,
  LEAK,
  piece,
  piecesOf,
  relayed,
  repairJsonBody,
} from "./support.ts";

const FINISH = chunk({}, "tool_calls");
const [A, B] = ['{"a":1}', '{"b":2}'];

/** The choices as the official client puts them together. */
async function received(chunks, callbacks = createCallbacks()) {
  const text = await relayed(chatStream(chunks), chatStreamCodec(), callbacks, 7);
  const client = new OpenAI({ apiKey: "dummy", fetch: answering(text) });
  return (await client.chat.completions.stream({ model: "m", messages: [] }).finalChatCompletion()).choices;
}

const callsOf = ({ message }) =>
  (message.tool_calls ?? []).map(({ id, function: called }) => `${id} ${called.name} ${called.arguments}`);

const chunks = (...deltas) => [...deltas.map((delta) => chunk(delta)), FINISH];

test.each([
  ["interleaved calls", chunks(piece(0, "a", '{"a"'), piece(1, "b", B), piece(0, undefined, ":1}")), [A, B]],
  [
    "no index",
    chunks(piece(undefined, "a", '{"a"'), piece(undefined, undefined, ":1}"), piece(undefined, "b", B)),
    [A, B],
  ],
  ["one index for all", chunks(piece(0, "a", A), piece(0, "b", B)), [A, B]],
  [
    "one index, and the arguments after the name",
    chunks(piece(0, "a", A), piece(0, "b", ""), piece(0, undefined, B)),
    [A, B],
  ],
  [
    "a new index for each piece",
    chunks(
      ...[
        ["a", ""],
        [undefined, '{"a"'],
        [undefined, ":1}"],
        ["b", ""],
        [undefined, B],
        [undefined, ""],
      ].map(([id, text], at) => piece(at, id, text)),
    ),
    [A, B],
  ],
  [
    "a second head on index 0, and its arguments on 1",
    chunks(piece(0, "a", A), piece(0, "b", ""), piece(1, undefined, B)),
    [A, B],
  ],
  ["the same, with the same arguments", chunks(piece(0, "a", A), piece(0, "b", ""), piece(1, undefined, A)), [A, A]],
  ["a second call's arguments on index 0", chunks(piece(0, "a", A), piece(1, "b", ""), piece(0, undefined, B)), [A, B]],
  ["the id in every piece", chunks(piece(0, "a", '{"a"'), piece(0, "a", ":1}")), [A]],
  [
    "a new id in every piece",
    chunks(piece(0, "a", ""), piece(0, "x", '{"a"'), piece(0, "y", ":1}"), piece(0, "z", "")),
    [A],
  ],
  ["a trailing {}", chunks(piece(0, "a", A), piece(0, undefined, "{}")), [A]],
  ["the arguments twice", chunks(piece(0, "a", '{"a"'), piece(0, undefined, ":1}"), piece(0, "a", A)), [A]],
  ["the arguments twice, under a new id", chunks(piece(0, "a", A), piece(0, "x", A)), [A]],
  ["a {} within the arguments", chunks(piece(0, "a", '{"a":'), piece(0, "a", "{}"), piece(0, "a", "}")), ['{"a":{}}']],
  ["the name after the id", chunks(piece(0, "a", "", null), piece(0, undefined, A, "tool")), [A]],
  ["arguments as an object", chunks(piece(0, "a", { a: 1 })), [A]],
  ["a finish on every piece", [chunk(piece(0, "a", '{"a"'), "stop"), chunk(piece(0, undefined, ":1}"), "stop")], [A]],
  ["a finish after each call", [...chunks(piece(0, "a", A)), ...chunks(piece(1, "b", B))], [A, B]],
])("each call is checked once, whole, and arrives so: %s", async (_title, sent, wanted) => {
  const faulty = JSON.parse(JSON.stringify(sent).replaceAll('\\"', "'"));
  for (const stream of [sent, faulty]) {
    const callbacks = createCallbacks();
    const [choice] = await received(stream, callbacks);
    expect(callsOf(choice)).toEqual(wanted.map((text, at) => `${"ab"[at]} tool ${text}`));
    expect(callbacks.asked).toHaveLength(wanted.length);
  }
});

test("valid calls pass byte for byte, with the white space and usage among them", async () => {
  const sent = [piece(0, "a", '{"a"'), piece(0, undefined, ": 1}"), { content: "\n" }, piece(1, "b", "")];
  const text = chatStream([...chunks(...sent), { choices: [], usage: { total_tokens: 2 } }]).replaceAll('":[', '": [');
  expect(await relayed(text, chatStreamCodec(), createCallbacks(), 5)).toBe(text);
});

test("a call of a free-form tool is not checked", async () => {
  const text = chatStream(
    chunks({ tool_calls: [{ index: 0, id: "a", type: "custom", custom: { name: "Patch", input: "x" } }] }),
  );
  const callbacks = createCallbacks();
  expect([await relayed(text, chatStreamCodec(), callbacks), callbacks.asked]).toEqual([text, []]);
});

test("a renamed call keeps its signature", async () => {
  const signed = { tool_calls: [{ ...piece(0, "a", A, "Read").tool_calls[0], extra_content: { signature: "s" } }] };
  const [{ message }] = await received(chunks(signed));
  expect(message.tool_calls).toMatchObject([{ function: { name: "read" }, extra_content: { signature: "s" } }]);
});

test("calls that share an id, or have none, each get an id and a decision of their own", async () => {
  const callbacks = createCallbacks({ takenIds: new Set(["old"]) });
  const sent = [piece(0, "a", A), piece(1, "a", "{'b':2}"), piece(2, undefined, A, "tool"), piece(3, "old", A)];
  const [{ message }] = await received(chunks(...sent), callbacks);
  const ids = message.tool_calls.map(({ id }) => id);
  expect([ids[0], new Set([...ids, "old"]).size]).toEqual(["a", 5]);
  expect(callbacks.told.map(({ id }) => id)).toEqual(ids);
  expect(callbacks.told.map(({ action }) => action)).toEqual(["passed", "rewritten", "passed", "passed"]);
});

test("empty and unfinished arguments wait for the finish reason", async () => {
  const callbacks = createCallbacks();
  const sent = [piece(0, "a", A), piece(1, "b", ""), piece(2, "c", '{"a":"ha')].map((delta) => chunk(delta));
  await received([...sent, chunk({}, "length")], callbacks);
  expect(callbacks.asked.map(({ cutOff }) => cutOff)).toEqual([false, true, true]);
});

test("choices are kept apart", async () => {
  const choices = await received([
    chunk(piece(0, "a", "{'a'")),
    chunk({ role: "assistant", ...piece(0, "b", "{'b'") }, null, 1),
    chunk({ role: "assistant", content: LEAK }, "stop", 2),
    {
      choices: [chunk(piece(0, undefined, ":2}"), "stop", 1), chunk(piece(0, undefined, ":1}"), "stop")].flatMap(
        (each) => each.choices,
      ),
    },
  ]);
  expect(choices.map(callsOf)).toEqual([[`a tool ${A}`], [`b tool ${B}`], [expect.stringContaining("read")]]);
});

test("a leaked call becomes a real one, however the text is split and wherever the finish is", async () => {
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 99 }), fc.boolean(), async (size, always) => {
    const sent = piecesOf(`I read it.\n${LEAK}`, size).map((content) => chunk({ content }, always ? "stop" : null));
    const [choice] = await received(always ? sent : [...sent, chunk({}, "stop")]);
    expect([choice.message.content.trim(), choice.finish_reason]).toEqual(["I read it.", "tool_calls"]);
    expect(callsOf(choice)).toEqual([expect.stringMatching(/^call\w+ read \{"path":"a"\}$/)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a call that ends the reasoning is taken out of it", async () => {
  const sent = piecesOf(`Hm.\n${LEAK}`, 9).map((text) => chunk({ reasoning_content: text, reasoning: text }));
  const text = await relayed(chatStream([...sent, chunk({}, "stop")]), chatStreamCodec(), createCallbacks());
  expect(text).toMatch(/"reasoning_content":"Hm\.[\s\S]*"name":"read"/);
  expect(text).not.toMatch(/<|param/);
});

test("a blocked reply keeps its text and gains the caller's call", async () => {
  const callbacks = createCallbacks();
  const [choice] = await received([chunk({ content: "<tool_call>\n<function=read>" }), chunk({}, "length")], callbacks);
  expect([choice.message.content, choice.finish_reason]).toEqual(["<tool_call>\n<function=read>", "tool_calls"]);
  expect(callbacks.asked).toMatchObject([{ cutOff: true }]);
  expect(callbacks.told).toMatchObject([{ id: choice.message.tool_calls[0].id, action: "blocked", note: "again" }]);
});

test.each([
  ["prose follows", [chunk({ content: LEAK }), chunk({ content: " is the form." }), chunk({}, "stop")]],
  ["a real call follows", [chunk({ content: LEAK }), ...chunks(piece(0, "a", A))]],
  ["a filter stopped it", [chunk({ content: LEAK }), chunk({}, "content_filter")]],
  ["it has no finish", [chunk({ content: LEAK })]],
])("held text comes back byte for byte when %s", async (_title, sent) => {
  expect(await relayed(chatStream(sent), chatStreamCodec(), createCallbacks())).toBe(chatStream(sent));
});

test("a body that was not streamed is repaired alike, and else stays the same text", async () => {
  const bodyOf = (message) => JSON.stringify({ choices: [{ index: 0, message, finish_reason: "stop" }] }, null, 1);
  const repair = (text) => repairJsonBody(text, chatBodyCodec(), createCallbacks());
  const repaired = async (message) => JSON.parse(await repair(bodyOf(message))).choices[0];
  expect(callsOf(await repaired(piece(undefined, "a", "{'a':1}", "Read")))).toEqual([`a read ${A}`]);
  expect(await repaired({ content: LEAK })).toMatchObject({
    message: { content: "", tool_calls: [{ type: "function", function: { name: "read" } }] },
    finish_reason: "tool_calls",
  });
  for (const text of [bodyOf(piece(undefined, "a", A)), bodyOf({ content: "Done." }), "not JSON"])
    expect(await repair(text)).toBe(text);
});
