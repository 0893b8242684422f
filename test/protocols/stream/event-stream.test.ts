import fc from "fast-check";
import { expect, test } from "vitest";
import { holdMessageCalls } from "../../../src/protocols/stream/anthropic-messages.ts";
import { rewriteEvents } from "../../../src/protocols/stream/event-stream.ts";
import { holdChatCalls } from "../../../src/protocols/stream/openai-chat.ts";

const settle = async ({ id, text }) => `${id}=${text}`;
const transform = () => rewriteEvents([holdChatCalls(settle), holdMessageCalls(settle)]);
const event = (delta, finish = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;
const piece = (index, id, text) => ({ tool_calls: [{ index, id, function: { name: id && "tool", arguments: text } }] });

function rewrite(text, size = text.length) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  return new Response(ReadableStream.from(chunks).pipeThrough(transform())).text();
}

/** The arguments that a client has put together by the time it sees the finish. */
function received(text) {
  const calls = [];
  for (const [, json] of text.matchAll(/^data: (\{.*)$/gm)) {
    const [{ delta, finish_reason }] = JSON.parse(json).choices;
    if (finish_reason) break;
    for (const { index, function: called } of delta.tool_calls ?? [])
      calls[index] = (calls[index] ?? "") + called.arguments;
  }
  return calls;
}

test("text goes out while the response, and a call in it, is still open", async () => {
  const { readable, writable } = transform();
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  const pass = async (text) =>
    Buffer.from((await Promise.all([reader.read(), writer.write(Buffer.from(text))]))[0].value).toString();
  expect(await pass(event({ content: "one" }))).toBe(event({ content: "one" }));
  expect(await pass(event(piece(0, "a", "{")))).toBe(event(piece(0, "a", "")));
  expect(await pass(event({ content: "two" }))).toBe(event({ content: "two" }));
});

test("a stream without calls keeps every byte, however it is cut", async () => {
  const text = `: ping\r\n\r\n${event({ content: "é ✓ 😀 {'a': null}" })}data:{not json\n\nevent: x\ndata: {"type":"ping"}\n\n${event({}, "stop")}data: [DONE]`;
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 80 }),
    async (size) => (await rewrite(text, size)) === text,
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
  expect(await rewrite(text)).toBe(text);
});

test.each([
  [
    "interleaved calls",
    [piece(0, "a", "1"), piece(1, "b", "2"), piece(0, undefined, "3")],
    event({}, "tool_calls"),
    ["a=13", "b=2"],
  ],
  [
    "no index",
    [piece(undefined, "a", "1"), piece(undefined, undefined, "2"), piece(undefined, "b", "3")],
    event({}, "tool_calls"),
    ["a=12", "b=3"],
  ],
  ["one index for all", [piece(0, "a", "1"), piece(0, "b", "2")], event({}, "stop"), ["a=1", "b=2"]],
  ["the id in every piece", [piece(0, "a", "1"), piece(0, "a", "2")], event({}, "length"), ["a=12"]],
  ["a piece in the finish", [piece(0, "a", "1")], event(piece(0, undefined, "2"), "tool_calls"), ["a=12"]],
  ["no finish", [piece(0, "a", "1")], "data: [DONE]\n\n", ["a=1"]],
  ["no end at all", [piece(0, "a", "1")], "", ["a=1"]],
])("each call is settled once, before the finish: %s", async (_title, pieces, ending, wanted) => {
  expect(received(await rewrite(pieces.map((delta) => event(delta)).join("") + ending, 7))).toEqual(wanted);
});
