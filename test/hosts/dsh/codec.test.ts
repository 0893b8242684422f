import { expect, test } from "vitest";
import { repairStream } from "../../../src/formats/relay.ts";
import { ChunkCodec } from "../../../src/hosts/dsh/codec.ts";
import { createCallbacks, LEAK, piecesOf } from "../../formats/support.ts";

const finish = (kind, more) => ({ type: "finish", reason: { kind }, ...more });
const USAGE = { type: "usage", usage: { inputTokens: 1 } };

const prose = (index, text, type = "text", size = 7) => [
  { type: "block-start", index, blockType: type },
  ...piecesOf(text, size).map((piece) => ({ type: `${type}-delta`, index, text: piece })),
  { type: "block-end", index, block: { type, text } },
];

/** `read` is what the adapter made of the text that was sent. */
const call = (index, sent, { id = `c${index}`, name = "read", read = sent } = {}) => [
  { type: "block-start", index, blockType: "tool-call" },
  ...piecesOf(sent, 4).map((argumentsDelta) => ({ type: "tool-call-delta", index, id, name, argumentsDelta })),
  { type: "block-end", index, block: { type: "tool-call", id, name, arguments: read } },
];

async function play(chunks, { blocked = [], ...overrides } = {}) {
  const callbacks = createCallbacks({ callForBlockedReply: undefined, ...overrides });
  const codec = new ChunkCodec((id) => blocked.includes(id));
  const out = await Array.fromAsync(repairStream(ReadableStream.from(chunks), codec, callbacks));
  return { ...callbacks, out, blocks: out.flatMap(({ block }) => block ?? []) };
}

test("a sound response comes out as the same chunks", async () => {
  const sent = call(2, '{ "a": 1 }', { read: '{"a":1}' });
  const chunks = [...prose(0, "hm", "reasoning"), ...prose(1, "a < b"), ...sent, USAGE, finish("tool-calls")];
  const { out } = await play(chunks);
  expect(out.map((chunk) => chunks.indexOf(chunk))).toEqual([...chunks.keys()]);
});

test("a repair changes the block's end alone, so the log keeps what was sent", async () => {
  const chunks = [...call(0, "{'a':1}", { name: "Read", read: "{}" }), finish("tool-calls")];
  const { out } = await play(chunks);
  const block = { type: "tool-call", id: "c0", name: "read", arguments: '{"a":1}' };
  expect(out).toEqual(chunks.with(-2, { type: "block-end", index: 0, block }));
});

test.each([
  ["goes on keeps the adapter's reading", [], '{"a":"b"}'],
  ["is blocked is opened again", ["c0"], '{"a":"b'],
])("text that is not JSON and %s", async (_name, blocked, text) => {
  const { blocks } = await play([...call(0, '{"a":"b', { read: '{"a":"b"}' }), finish("tool-calls")], { blocked });
  expect(blocks[0].arguments).toBe(text);
});

test.each(["same", ""])("two calls with the id %j end with an id each", async (id) => {
  const { blocks, told } = await play([...call(0, '{"a":1}', { id }), ...call(1, "{", { id }), finish("tool-calls")]);
  expect(blocks.map((block) => [block.id, block.arguments])).toEqual(told.map((each) => [each.id, each.arguments]));
  expect(new Set(["", ...blocks.map((block) => block.id)]).size).toBe(3);
});

test("the token limit is known when empty arguments are checked", async () => {
  const { asked } = await play([...call(0, ""), USAGE, finish("max-tokens")]);
  expect(asked).toEqual([{ callId: "c0", tool: "read", arguments: "", cutOff: true }]);
});

test.each(["error", "aborted"])("a response that ends as %s goes on unchecked", async (kind) => {
  const chunks = [...call(0, "{'a':1}"), finish(kind)];
  expect(await play(chunks)).toMatchObject({ out: chunks, asked: [] });
});

test.each(["text", "reasoning"].flatMap((type) => [1, 7, 999].map((size) => [type, size])))(
  "a call at the end of the %s, in pieces of %i, becomes a block of its own",
  async (type, size) => {
    const replayState = { response: { kind: "pi-ai" }, blocks: [{ type }] };
    const { out, blocks } = await play([
      ...prose(0, `Now.\n${LEAK}`, type, size),
      USAGE,
      finish("stop", { replayState }),
    ]);
    expect(blocks).toMatchObject([
      { type, text: "Now.\n" },
      { type: "tool-call", name: "read", arguments: '{"path":"a"}' },
    ]);
    expect(out.map((chunk) => chunk.text ?? "").join("")).toBe("Now.\n");
    expect(out.slice(-4)).toMatchObject([
      { type: "block-start", index: 1 },
      { type: "tool-call-delta", index: 1 },
      { type: "block-end", index: 1 },
      finish("tool-calls", { replayState: { ...replayState, blocks: [{ type }, { type: "tool-call" }] } }),
    ]);
  },
);
