import { beforeEach, vi } from "vitest";
import { onBytes, repairEventStream, WHOLE_BODY } from "../../src/formats/byte-stream.ts";
import { Relay } from "../../src/formats/relay.ts";

// With the clock stopped, a slow machine draws no keep-alive events.
beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"] });
  return () => vi.useRealTimers();
});

export const LEAK = "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>";

/**
 * Stands in for the engine, so that these tests are about the stream alone. It renames `Read`, turns single quotes
 * into double ones, recovers `LEAK`, and blocks a reply that ends in a part of it.
 */
export function createCallbacks(overrides = {}) {
  const asked = [];
  const told = [];
  return {
    asked,
    told,
    async beforeCall(call) {
      asked.push(call);
      const [tool, text] = [call.tool.toLowerCase(), call.arguments.replaceAll("'", '"')];
      return { action: tool === call.tool && text === call.arguments ? "passed" : "rewritten", tool, arguments: text };
    },
    async onReply(reply) {
      asked.push(reply);
      const { content, reasoning = "" } = reply;
      if ((content || reasoning).endsWith(LEAK)) {
        const calls = [{ action: "rewritten", tool: "read", arguments: '{"path":"a"}' }];
        return { action: "rewritten", calls, content: content.slice(0, -LEAK.length) };
      }
      return { action: content.endsWith("<function=read>") ? "blocked" : "passed", calls: [], content, note: "again" };
    },
    onCall: (id, decision) => told.push({ id, ...decision }),
    callForBlockedReply: (note) => ({ tool: "stop", arguments: JSON.stringify({ note }) }),
    ...overrides,
  };
}

export function piecesOf(whole, size) {
  return Array.from({ length: Math.ceil(whole.length / size) }, (_, at) => whole.slice(at * size, (at + 1) * size));
}

export const printEvents = (events) =>
  events.map((data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`).join("");

export async function relayed(text, codec, callbacks, size = text.length) {
  const body = ReadableStream.from(piecesOf(Buffer.from(text), size));
  return Buffer.from(await new Response(repairEventStream(body, codec, callbacks)).arrayBuffer()).toString();
}

/** A `fetch` for an official client, which answers with these events. */
export const answering = (text) => async () => new Response(text, { headers: { "content-type": "text/event-stream" } });

export const chunk = (delta, finish = null, index = 0) => ({
  id: "c",
  object: "chat.completion.chunk",
  choices: [{ index, delta, finish_reason: finish }],
});

export const piece = (index, id, text, name = id && "tool") => ({
  tool_calls: [{ index, id, type: id && "function", function: { name, arguments: text } }],
});

export const chatStream = (chunks) => `${printEvents([chunk({ role: "assistant" }), ...chunks])}data: [DONE]\n\n`;

/** Passes a response that is not streamed through the relay. */
export async function repairJsonBody(text, codec, callbacks) {
  const relay = new Relay(onBytes(codec, WHOLE_BODY), callbacks);
  return Buffer.concat([...(await relay.push(Buffer.from(text))), ...(await relay.close())]).toString();
}
