// A stream that does not finish normally may have ended between a call's name and its arguments.
import { expect, test } from "vitest";
import { chatStreamCodec } from "../../src/formats/chat/codec.ts";
import { repairStream } from "../../src/formats/relay.ts";
import { repairToolCallStream } from "../../src/index.ts";
import { startConversation } from "../entries/proxy/support.ts";
import { chatChunk } from "../real-hosts/support/scripted-model.ts";

function eventsOf(text, reason) {
  const piece = { index: 0, id: "c", type: "function", function: { name: "record", arguments: text } };
  return [chatChunk({ role: "assistant", tool_calls: [piece] }), chatChunk({}, reason)];
}

test.each([
  ["", "tool_calls", false],
  ["", "stop", false],
  ...[null, "insufficient_system_resource", "content_filter", "error", "abort"].map((reason) => ["", reason, true]),
  ["{}", null, false],
  ['{"label":"a"}', "abort", false],
])("a call with %j, in a stream that ends with %s, is cut off: %s", async (text, reason, cutOff) => {
  const asked = [];
  const beforeCall = async (call) => asked.push(call) && { ...call, action: "passed" };
  await Array.fromAsync(repairStream(ReadableStream.from(eventsOf(text, reason)), chatStreamCodec(), { beforeCall }));
  expect(asked).toMatchObject([{ arguments: text, cutOff }]);
});

test.each(["insufficient_system_resource", "content_filter", "error", "abort"])(
  "after %s, the proxy's client does not get a call that is only a name",
  async (reason) => {
    const talk = await startConversation("chat", [{ events: eventsOf("", reason) }]);
    expect((await talk.ask()).calls).toEqual([]);
  },
);

test("the library's stream stops a cut-off call whose tool has no schema", async () => {
  const block = { type: "tool-call", id: "c", name: "write", arguments: '{"content":"hal' };
  const outcomes = [];
  const options = { onOutcome: ({ status }) => outcomes.push(status) };
  await Array.fromAsync(repairToolCallStream(ReadableStream.from([{ type: "block-end", index: 0, block }]), options));
  expect(outcomes).toEqual(["rejected"]);
});

test("a step that throws lets the reply go on as it came, and is reported without its message", async () => {
  const [events, errors] = [eventsOf("{}", "tool_calls"), []];
  const beforeCall = () => Promise.reject(new TypeError("SECRET"));
  const callbacks = { beforeCall, onError: (...error) => errors.push(error) };
  expect(await Array.fromAsync(repairStream(ReadableStream.from(events), chatStreamCodec(), callbacks))).toEqual(
    events,
  );
  expect(errors).toEqual([["beforeCall", "TypeError"]]);
});
