import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { repairEventStream } from "../../src/formats/byte-stream.ts";
import { chatStreamCodec } from "../../src/formats/chat/codec.ts";
import { KEEP_ALIVE_MILLISECONDS, MAX_HELD_BYTES } from "../../src/formats/relay.ts";
import { chatStream, chunk, createCallbacks, piece, printEvents, relayed } from "./support.ts";

const FAULTY = printEvents([chunk(piece(0, "a", "{'a':1}"))]);

/** A response that stays open, to see what goes out and when. */
function openStream(callbacks = createCallbacks()) {
  const cancel = vi.fn();
  let source;
  const body = new ReadableStream({ start: (controller) => (source = controller), cancel });
  const reader = repairEventStream(body, chatStreamCodec(), callbacks).getReader();
  const send = (...deltas) => source.enqueue(Buffer.from(printEvents(deltas.map((delta) => chunk(delta)))));
  const next = async () => Buffer.from((await reader.read()).value).toString();
  return { source, reader, cancel, send, next };
}

const turnOfTheLoop = () => new Promise((resolve) => setTimeout(resolve));

test("text goes out while the response, and a call in it, is still open", async () => {
  const { send, next } = openStream();
  send({ content: "one" });
  expect(await next()).toBe(printEvents([chunk({ content: "one" })]));
  send(piece(0, "a", "{"), { content: "two" });
  expect(await next()).toBe(printEvents([chunk({ content: "two" })]));
});

test("text that only looked like the start of a call goes out as soon as that is clear", async () => {
  const { send, next } = openStream();
  send({ content: "<tool" }, { content: "bar> is a tag." });
  expect(await next()).toBe(printEvents([chunk({ content: "<tool" }), chunk({ content: "bar> is a tag." })]));
});

test("a whole call goes out when the next one starts", async () => {
  const { send, next } = openStream();
  send(piece(0, "a", '{"a":1}'), piece(1, "b", "{"));
  expect(await next()).toBe(printEvents([chunk(piece(0, "a", '{"a":1}'))]));
});

test("a long hold is filled with empty deltas", async () => {
  const { send, next } = openStream();
  vi.setSystemTime(Date.now() + KEEP_ALIVE_MILLISECONDS);
  send(piece(0, "a", "{"), piece(0, undefined, '"a"'));
  expect(await next()).toBe(printEvents([chunk({})]));
});

test("when the source fails, what was held comes unchecked, and then the error", async () => {
  const callbacks = createCallbacks();
  const { source, next } = openStream(callbacks);
  const first = next();
  source.enqueue(Buffer.from(`${FAULTY}data: {"cho`));
  await turnOfTheLoop();
  source.error(new Error("reset"));
  expect(await first).toBe(`${FAULTY}data: {"cho`);
  await expect(next()).rejects.toThrow("reset");
  expect(callbacks.asked).toEqual([]);
});

test("a reader that hangs up cancels the source, and the held call is not checked", async () => {
  const callbacks = createCallbacks();
  const { send, reader, cancel } = openStream(callbacks);
  reader.read();
  send(piece(0, "a", "{}"));
  await turnOfTheLoop();
  await reader.cancel("gone");
  await turnOfTheLoop();
  expect([cancel.mock.calls, callbacks.asked]).toEqual([[["gone"]], []]);
});

test("a stream without calls keeps every byte, however it is cut", async () => {
  const prose = printEvents([chunk({ content: "é ✓ 😀 {'a': null}" }), chunk({}, "stop")]);
  const text = `\uFEFF: ping\r\n\r\n\n${prose}data:{not json\r\revent: x\ndata: {"type":"ping"}\n\ndata: [DONE]`;
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 400 }),
    async (size) => (await relayed(text, chatStreamCodec(), createCallbacks(), size)) === text,
  );
  await fc.assert(property, { seed: 1, numRuns: 40, examples: [[1], [2]] });
});

test.each(["\n", "\r\n", "\r"])(
  "a call is repaired with line ends of %j, data on two lines and no finish",
  async (end) => {
    const text = FAULTY.replace('"choices"', '\ndata:"choices"').replaceAll("\n", end);
    for (const size of [1, 2, 3, text.length])
      for (const sent of [text, text.trimEnd(), `${text}data: [DONE]${end}${end}`])
        expect(await relayed(sent, chatStreamCodec(), createCallbacks(), size)).toContain('{\\"a\\":1}');
  },
);

test("if a decider or the codec throws, the response goes on as sent", async () => {
  const fail = () => {
    throw new Error("ours");
  };
  for (const text of [FAULTY, chatStream([chunk({ content: "<tool_call>" }, "stop")])]) {
    const callbacks = createCallbacks({ beforeCall: fail, onReply: fail, onCall: fail });
    expect(await relayed(text, chatStreamCodec(), callbacks)).toBe(text);
    for (const broken of ["read", "write"])
      expect(await relayed(text, { ...chatStreamCodec(), [broken]: fail }, createCallbacks())).toBe(text);
  }
});

test.each([
  ["one event", 1],
  ["many events", 60],
])("past the limit, %s and the rest of the response go on unchecked", async (_title, count) => {
  const large = chunk(piece(0, undefined, "x".repeat((MAX_HELD_BYTES + 2 ** 20) / count)));
  const text = FAULTY + printEvents([large]).repeat(count) + FAULTY;
  const callbacks = createCallbacks();
  expect((await relayed(text, chatStreamCodec(), callbacks, 2 ** 16)) === text).toBe(true);
  expect(callbacks.asked).toEqual([]);
});
