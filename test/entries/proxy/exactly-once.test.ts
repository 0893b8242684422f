// Whatever a server leaves out of its events, each call reaches the client exactly once.
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { anthropicMessages } from "../../real-hosts/support/wire/anthropic-messages.ts";
import { ollamaChat } from "../../real-hosts/support/wire/ollama-chat.ts";
import { openAiChat } from "../../real-hosts/support/wire/openai-chat.ts";
import { openAiResponses } from "../../real-hosts/support/wire/openai-responses.ts";
import { PATHS, readingsOf, requestFor } from "../../support/calls-in-response.ts";
import { read } from "../../support/sandbox.ts";
import { send, startProxy, startUpstream } from "./support.ts";

const properties = { path: { type: "string" }, limit: { type: "integer" } };
const TOOL = { name: "read_file", schema: { type: "object", properties, required: ["path"] } };

describe.each(["chat", "messages", "responses"])("llama.cpp's recorded reply on %s", (api) => {
  test.each(["on sse", "on json", "off sse", "off json"].map((each) => each.split(" ")))(
    "with its parser %s, as %s, gives one call",
    async (parser, form) => {
      const recorded = read(join(import.meta.dirname, `llama-server/parser-${parser}-${api}.${form}`));
      const stream = form === "sse";
      const type = stream ? "text/event-stream" : "application/json";
      const upstream = await startUpstream((response) => response.setHeader("content-type", type).end(recorded));
      const { url } = await startProxy(upstream.url);
      const { text } = await send(url + PATHS[api], { body: requestFor(api, TOOL, "Read notes.txt", { stream }) });
      const once = [["read_file", { path: "notes.txt", limit: 5 }]];
      expect(readingsOf(api, text)).toEqual(api === "responses" && stream ? [once, once] : [once]);
      expect(upstream.requests).toHaveLength(1);
      // A slow machine may add no-op events.
      const noOps = /^(event: (ping|keepalive)\n.*|data: .*"delta":\{\},"finish_reason":null.*)\n\n/gm;
      if (parser === "on") expect(text.replace(noOps, "")).toBe(recorded);
      else expect(text).not.toMatch(/tool_call>/);
    },
  );
});

const without = (key) => (events) =>
  JSON.parse(JSON.stringify(events, (name, value) => (name === key ? undefined : value)));
const withNew = (key) => (events) => {
  let serial = 0;
  return JSON.parse(JSON.stringify(events, (name, value) => (name === key ? `new_${serial++}` : value)));
};
const withoutEvents = (pattern) => (events) => events.filter(({ type }) => !pattern.test(type));
const moveDoneToEnd = (events) => {
  const rank = ({ type }) => ["response.output_item.done", "response.completed"].indexOf(type);
  return events.toSorted((one, other) => rank(one) - rank(other));
};
const listNothing = (events) =>
  events.map((event) => (event.response ? { ...event, response: { ...event.response, output: [] } } : event));

/** `indexOf` gets a piece of a chat call, and how many pieces came before it. */
const withIndexes = (indexOf) => (events) => {
  let serial = 0;
  const renumber = (name, value) =>
    name === "tool_calls" ? value.map((piece) => ({ ...piece, index: indexOf(piece, serial++) })) : value;
  return JSON.parse(JSON.stringify(events, renumber));
};

/** For each API its events, and the omissions. One is drawn from each row, or none. */
const SERVERS = {
  chat: [
    openAiChat,
    [
      { "no ids": without("id") },
      {
        "no indexes": without("index"),
        "a new index for each piece": withIndexes((_piece, serial) => serial),
        "every head on index 0": withIndexes((piece) => (piece.function.name ? 0 : piece.index)),
        "all arguments on index 0": withIndexes((piece) => (piece.function.name ? piece.index : 0)),
      },
      { "no finish": without("finish_reason") },
    ],
  ],
  messages: [
    anthropicMessages,
    [
      { "no ids": without("id") },
      { "no indexes": without("index") },
      { "no block stops": withoutEvents(/block_stop/) },
      { "no stop reason": withoutEvents(/message_delta/), "no last event": withoutEvents(/message_stop/) },
    ],
  ],
  responses: [
    openAiResponses,
    [
      { "no ids": without("id"), "new ids": withNew("id") },
      { "no call ids": without("call_id"), "new call ids": withNew("call_id") },
      { "no item ids": without("item_id") },
      { "no indexes": without("output_index") },
      { "nothing added": withoutEvents(/item\.added/) },
      { "no pieces": withoutEvents(/arguments\.delta/), "no whole arguments": withoutEvents(/arguments\.done/) },
      { "nothing done": withoutEvents(/item\.done/), "nothing listed": listNothing, "all done last": moveDoneToEnd },
    ],
  ],
  ollama: [ollamaChat, [{ "no indexes": without("index") }, { "no reason": without("done_reason") }]],
};

test.each(Object.keys(SERVERS))("each call of a %s stream goes out once, whatever is left out", async (api) => {
  const [wire, rows] = SERVERS[api];
  const omissions = Object.assign({}, ...rows);
  let replies = [];
  const upstream = await startUpstream((response) =>
    response.setHeader("content-type", wire.contentType ?? "text/event-stream").end(replies.shift()),
  );
  const { url } = await startProxy(upstream.url);
  const story = fc.record({
    leftOut: fc.tuple(...rows.map((row) => fc.constantFrom(undefined, ...Object.keys(row)))),
    limits: fc.array(fc.constantFrom("5", '"5"'), { minLength: 1, maxLength: 3 }),
    text: fc.constantFrom([], ["On ", "it."]),
    isFirstStopped: fc.boolean(),
  });
  const playOnce = async ({ leftOut, limits, text, isFirstStopped }) => {
    const streamOf = (texts) => {
      const calls = texts.map((each, at) => ({ id: `c${at}`, name: "read_file", arguments: each, pieceSize: 9 }));
      const whole = [...wire.events({ serial: 1, model: "m", reasoning: [], text, calls })].filter(
        (event) => typeof event === "object",
      );
      const events = leftOut.reduce((all, name) => omissions[name]?.(all) ?? all, whole);
      return events.map(wire.frame).join("") + wire.ending;
    };
    const sent = limits.map((limit, at) => `{"path":"file${at}","limit":${limit}}`);
    replies = [...(isFirstStopped ? [streamOf(['{"path":"cut o'])] : []), streamOf(sent)];
    const response = await send(url + PATHS[api], { body: requestFor(api, TOOL, "go", { stream: true }) });
    const readings = readingsOf(api, response.text);
    expect(readings.length).toBeGreaterThan(0);
    for (const calls of readings)
      expect(calls).toEqual(limits.map((_limit, at) => ["read_file", { path: `file${at}`, limit: 5 }]));
  };
  await fc.assert(fc.asyncProperty(story, playOnce), { seed: 26, numRuns: { responses: 250, chat: 120 }[api] ?? 60 });
});
