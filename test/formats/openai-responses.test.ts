import OpenAI from "openai";
import { expect, test, vi } from "vitest";
import { Relay } from "../../src/formats/relay.ts";
import { responsesStreamCodec } from "../../src/formats/responses/codec.ts";
import { ResponsesTools } from "../../src/formats/responses/items.ts";
import { openAiResponses } from "../real-hosts/support/wire/openai-responses.ts";
import { answering, createCallbacks, LEAK, piecesOf, printEvents, relayed } from "./support.ts";

const tools = [
  { type: "function", name: "read", parameters: { type: "object" } },
  { type: "custom", name: "apply_patch" },
  { type: "web_search" },
  { type: "namespace", name: "mcp__demo", tools: [{ type: "function", name: "record" }] },
];
const newCodec = () => responsesStreamCodec(new ResponsesTools({ tools }), "stop");
const call = (name, text, id = "c1") => ({ id, name, arguments: text, pieceSize: 3 });
const item = (text, id = "c1") => ({ type: "function_call", call_id: id, name: "read", arguments: text });
const done = (sent, index = 0) => ({ type: "response.output_item.done", output_index: index, item: sent });
const completed = (...output) => ({ type: "response.completed", response: { id: "r", output } });

function eventsOf({ text = "", reasoning = "", calls = [], cutOff }) {
  const reply = { serial: 1, tools, calls, cutOff, text: piecesOf(text, 4), reasoning: piecesOf(reasoning, 4) };
  return [...openAiResponses.events(reply)].filter((event) => event.type);
}

async function relay(events, callbacks = createCallbacks()) {
  const text = await relayed(printEvents(events), newCodec(), callbacks);
  const sent = [...text.matchAll(/^data: (.*)/gm)].map(([, data]) => JSON.parse(data));
  const ofType = (ending) => sent.filter(({ type }) => type.endsWith(ending));
  return { text, sent, ofType, asked: callbacks.asked, items: ofType("item.done").map((event) => event.item) };
}

/** The response, once the pieces, the finished items and the official client have been seen to agree on it. */
async function agreedResponse(events, callbacks) {
  const { text, sent, ofType, items } = await relay(events, callbacks);
  const { response } = sent.at(-1);
  expect(items).toEqual(response.output);
  for (const { id, arguments: whole, content, type } of items.filter((each) => each.type !== "reasoning")) {
    const pieces = ofType(".delta").filter((event) => event.item_id === id);
    expect(pieces.map(({ delta }) => delta).join("")).toBe(type === "message" ? content[0].text : whole);
  }
  const client = new OpenAI({ apiKey: "dummy", fetch: answering(text) });
  expect(await client.responses.stream({ input: "go" }).finalResponse()).toMatchObject(response);
  return response;
}

test("a response that needs no change passes byte for byte", async () => {
  const events = eventsOf({
    reasoning: "Hm.",
    text: "a < b",
    calls: [call("read", "{}"), call("mcp__demo__record", "{}", "c2")],
  });
  expect(await relayed(printEvents(events), newCodec(), createCallbacks(), 7)).toBe(printEvents(events));
});

test("a repair is made in every event that repeats the call", async () => {
  const calls = [call("Read", "{'a':1}"), call("read", '{"b":2}', "c2"), call("mcp__demo__Record", "{}", "c3")];
  expect((await agreedResponse(eventsOf({ text: "On it.", calls }))).output.slice(1)).toMatchObject([
    { call_id: "c1", name: "read", arguments: '{"a":1}' },
    { call_id: "c2", name: "read", arguments: '{"b":2}' },
    { call_id: "c3", namespace: "mcp__demo", name: "record" },
  ]);
});

test("a leaked call is taken out of the text, and added after it", async () => {
  expect((await agreedResponse(eventsOf({ text: `On it.\n${LEAK}` }))).output).toMatchObject([
    { content: [{ text: "On it.\n" }] },
    item('{"path":"a"}', expect.stringMatching(/^call/)),
  ]);
});

test("reasoning that holds a call stays whole", async () => {
  const { items } = await relay(eventsOf({ reasoning: LEAK }));
  expect(items).toMatchObject([{ content: [{ text: LEAK }] }, { name: "read" }]);
});

test("an incomplete response is completed only if it holds a stopped call", async () => {
  const events = eventsOf({ calls: [call("mcp__demo__record", "{'a")], cutOff: true });
  const beforeCall = async ({ cutOff }) => ({ action: "blocked", tool: "stop", arguments: JSON.stringify({ cutOff }) });
  const { sent, items } = await relay(events, createCallbacks({ beforeCall }));
  expect(sent.at(-1)).toMatchObject({ type: "response.completed", response: { incomplete_details: null } });
  expect(items).toEqual([{ ...item('{"cutOff":true}'), name: "stop", id: "fc_1_0", status: "completed" }]);
  expect((await relay(events)).sent.at(-1).type).toBe("response.incomplete");
});

const withNewIds = (event, at) => ({
  ...event,
  item_id: `id${at}`,
  item: event.item && { ...event.item, id: `id${at}` },
});
const FAULTY = eventsOf({ calls: [call("read", "{'a':1}"), call("read", "{'b':2}", "c2")] });
const [first, second] = [0, 1].map((index) => FAULTY.filter((event) => event.output_index === index));

test.each([
  ["only finished items, all at index 0", [done(item("{'a':1}")), done(item("{'b':2}", "c2")), completed()]],
  ["only the last event", [completed(item("{'a':1}"), item("{'b':2}", "c2"))]],
  ["no finished items", [...FAULTY.slice(0, -1).filter(({ type }) => !type.endsWith(".done")), completed()]],
  ["no indexes", FAULTY.map(({ output_index: _, ...event }) => event)],
  ["a new item id in every event", FAULTY.map(withNewIds)],
  ["calls that interleave", [...first.flatMap((event, at) => [event, second[at]]), FAULTY.at(-1)]],
])("reads a gateway that sends %s", async (_title, events) => {
  const { items, asked } = await relay(events);
  expect([items, asked.length]).toMatchObject([[item('{"a":1}'), item('{"b":2}', "c2")], 2]);
});

test("a reply with a free-form call is not searched for a leaked one", async () => {
  const message = { type: "message", id: "m", content: [{ type: "output_text", text: LEAK }] };
  const events = [done(message), done({ type: "custom_tool_call", call_id: "c", input: "x" }, 1), completed()];
  expect(await relay(events)).toMatchObject({ text: printEvents(events), asked: [] });
});

test("a response that fails goes on unchecked", async () => {
  const events = [...first, { type: "response.failed", response: {} }];
  expect(await relay(events)).toMatchObject({ text: printEvents(events), asked: [] });
});

test("a held call is answered with an event that the official client passes over", async () => {
  const held = new Relay(newCodec(), createCallbacks());
  const sent = [];
  for (const event of eventsOf({ text: "On it.", calls: [call("Read", "{'a':1}")] })) {
    vi.advanceTimersByTime(1000);
    sent.push(...(await held.push(event)));
  }
  expect(sent).toContainEqual({ type: "keepalive" });
  const client = new OpenAI({ apiKey: "dummy", fetch: answering(printEvents(sent)) });
  expect((await client.responses.stream({ input: "go" }).finalResponse()).output[1].name).toBe("read");
});

test("each tool has one name, wherever the request offers it", () => {
  const found = { type: "namespace", name: "mcp__old__", tools: [{ type: "function", name: "get" }] };
  const names = new ResponsesTools({ tools, input: [{ type: "tool_search_output", tools: [found] }] });
  expect(names.offered.map(({ name }) => name)).toEqual(["read", "apply_patch", "mcp__demo__record", "mcp__old__get"]);
  expect(names.addressOf("mcp__old__get")).toEqual({ namespace: "mcp__old__", name: "get" });
  expect(names.nameOf({ namespace: "functions", name: "read" })).toBe("read");
  expect(names.nameOf({ name: "mcp__demo__record" })).toBe("functions.mcp__demo__record");
});
