import Anthropic from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { messagesBodyCodec, messagesStreamCodec } from "../../src/formats/messages/codec.ts";
import { answering, createCallbacks, LEAK, piecesOf, printEvents, relayed, repairJsonBody } from "./support.ts";

const text = (whole) => [{ type: "text", text: "" }, piecesOf(whole, 5).map((text) => ({ type: "text_delta", text }))];
const thinking = (whole, signature) => [
  { type: "thinking", thinking: "", signature: "" },
  [
    { type: "thinking_delta", thinking: whole },
    { type: "signature_delta", signature },
  ],
];
const toolUse = (id, name, json, input = {}, type = "tool_use") => [
  { type, id, name, input },
  ["", ...piecesOf(json, 3)].map((piece) => ({ type: "input_json_delta", partial_json: piece })),
];

function streamOf(blocks, stopReason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  return printEvents([
    { type: "message_start", message: { id: "m", role: "assistant", content: [], usage } },
    ...blocks.flatMap(([block, deltas], index) => [
      { type: "content_block_start", index, content_block: block },
      { type: "ping" },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: stopReason }, usage },
    { type: "message_stop" },
  ]);
}

/** The message as the official client puts it together. */
async function received(blocks, stopReason, callbacks = createCallbacks()) {
  const events = await relayed(streamOf(blocks, stopReason), messagesStreamCodec(), callbacks, 11);
  const client = new Anthropic({ apiKey: "dummy", fetch: answering(events) });
  return client.messages.stream({ model: "m", max_tokens: 1, messages: [] }).finalMessage();
}

test("thinking, text, valid calls and the provider's own tools pass byte for byte", async () => {
  const search = toolUse("s", "Search", "{'q':1}", {}, "server_tool_use");
  const blocks = [
    thinking("Hm.", "sig"),
    text("a < b"),
    search,
    toolUse("a", "read", '{"a": 1}'),
    toolUse("b", "list", ""),
  ];
  const sent = streamOf(blocks, "tool_use");
  expect(await relayed(sent, messagesStreamCodec(), createCallbacks(), 11)).toBe(sent);
});

test("names, arguments and ids change, and input that came with the block's start is checked", async () => {
  const blocks = [toolUse("a", "Read", "{'a':1}"), toolUse("a", "list", '{"b":2}'), toolUse("c", "Read", "", { c: 3 })];
  expect((await received(blocks, "tool_use")).content).toMatchObject([
    { id: "a", name: "read", input: { a: 1 } },
    { id: expect.stringMatching(/^call/), name: "list", input: { b: 2 } },
    { id: "c", name: "read", input: { c: 3 } },
  ]);
});

test("a call that closes with no arguments waits for the stop reason", async () => {
  const callbacks = createCallbacks();
  await received([toolUse("a", "write", "")], "max_tokens", callbacks);
  expect(callbacks.asked).toEqual([{ callId: "a", tool: "write", arguments: "", cutOff: true }]);
});

test.each([
  ["text", text(`Now.\n${LEAK}`), { text: expect.stringMatching(/^Now\.\s*$/) }],
  ["unsigned thinking", thinking(`Now.\n${LEAK}`, ""), { thinking: expect.stringMatching(/^Now\.\s*$/) }],
  ["signed thinking, which stays whole", thinking(LEAK, "sig"), { thinking: LEAK, signature: "sig" }],
])("a call leaked in %s becomes a block of its own", async (_title, block, left) => {
  expect(await received([block], "end_turn")).toMatchObject({
    content: [left, { type: "tool_use", name: "read", input: { path: "a" } }],
    stop_reason: "tool_use",
  });
});

test("a body that was not streamed is repaired alike, and numbers keep every digit", async () => {
  const repair = (body) => repairJsonBody(body, messagesBodyCodec(), createCallbacks());
  const bodyOf = (name) =>
    `{"content":[{"type":"tool_use","id":"a","name":"${name}","input":{"n":12345678901234567890,"f":1.10}}],"stop_reason":"tool_use"}`;
  expect(await repair(bodyOf("Read"))).toBe(bodyOf("read"));
  expect(await repair(` ${bodyOf("read")}`)).toBe(` ${bodyOf("read")}`);
  const leaked = JSON.stringify({ content: [{ type: "text", text: LEAK }], stop_reason: "end_turn" });
  expect(JSON.parse(await repair(leaked))).toMatchObject({
    content: [{ input: { path: "a" } }],
    stop_reason: "tool_use",
  });
});
