import { once } from "node:events";
import { request } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { SCHEMA, send, startProxy, startUpstream } from "./support.ts";

const PACKERS = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdCompressSync };
const SSE = { "content-type": "text/event-stream" };
const JSON_TYPE = { "content-type": "application/json" };

const TOOLS = JSON.stringify([{ type: "function", function: { name: "record", parameters: SCHEMA } }]);
const REQUEST = `{ "model":"m", "seed": 12345678901234567890, "logit_bias":{"9":1.0,"1":2},\n "tools":${TOOLS}, "messages":[{"role":"user","content":"\\u00e9"}] }`;

const callOf = (text) => `[{"index":0, "id":"c1","function":{"name":"record","arguments":${JSON.stringify(text)}}}]`;
const wholeReply = (text) =>
  `{"choices": [{"index":0,"message":{"tool_calls":${callOf(text)}},"finish_reason":"tool_calls"}],"usage":{"cost":1.10}}`;
const OPENING =
  ': hello\r\n\r\ndata: {"choices":[{"index":0,"delta":{"reasoning_content":"\\u00e9", "content":"Hi"}}]}\r\n\r\n';
const ENDING = 'data: {"choices":[],"usage":{"cost":1.10}}\n\ndata: [DONE]\n\n';
const streamedReply = (text) =>
  `${OPENING}data: {"choices":[{"index":0,"delta":{"tool_calls":${callOf(text)}},"finish_reason":"tool_calls"}]}\n\n${ENDING}`;
const VALID = '{ "label": "a" }';
const FAULTY = '{"label":"a","tags":"x"}';
const REPAIRED = JSON.stringify('{"label":"a","tags":["x"]}');

async function start(answer, options) {
  const upstream = await startUpstream(answer);
  const proxy = await startProxy(upstream.url, [], options);
  return { upstream, ...proxy, chat: (more) => send(`${proxy.url}/chat/completions`, { body: REQUEST, ...more }) };
}

test("another route passes with its method, query, headers and bytes", async () => {
  const body = Buffer.from([0, 255, 254, 10]);
  const given = { "set-cookie": ["a=1", "b=2"], "x-request-id": "r", "content-length": "4", date: "today" };
  const upstream = await startUpstream((response) => response.writeHead(201, given).end(body));
  const { url } = await startProxy(`${upstream.url}/v1?api-version=1`);
  const headers = { authorization: "Bearer dummy", "anthropic-beta": "a,b", "user-agent": "u", accept: "a/b" };
  const reply = await send(`${url}/files/a%2Fb?x=%7e&x=2`, { method: "PUT", headers, body });

  const { connection: _, ...heard } = upstream.requests[0].headers;
  expect(upstream.requests).toMatchObject([{ method: "PUT", url: "/v1/files/a%2Fb?api-version=1&x=%7e&x=2", body }]);
  expect(heard).toEqual({ ...headers, host: new URL(upstream.url).host, "content-length": "4" });
  expect(reply).toMatchObject({ status: 201, bytes: body, headers: given });
  expect(reply.headers).not.toHaveProperty("content-type");
});

test.each([400, 401, 429, 529])("an error with status %i passes with its headers", async (status) => {
  const limits = { "retry-after": "7", "x-ratelimit-remaining-tokens": "0", ...JSON_TYPE };
  const { chat } = await start((response) => response.writeHead(status, limits).end(wholeReply(FAULTY)));
  expect(await chat()).toMatchObject({ status, headers: limits, text: wholeReply(FAULTY) });
});

test.each([
  ["a stream", SSE, streamedReply(VALID)],
  ["a whole reply", JSON_TYPE, wholeReply(VALID)],
  ["a stream that is not JSON", SSE, "data: {oops\n\nretry: 5\n\ndata: [1]"],
  ["a reply that is not JSON", JSON_TYPE, "<html>"],
  ["a reply of another shape", JSON_TYPE, '{"choices":[null,{"message":{"tool_calls":7}}]}'],
  ["an unknown compression", { ...SSE, "content-encoding": "lzma" }, streamedReply(FAULTY)],
  ["a broken compression", { ...JSON_TYPE, "content-encoding": "gzip" }, wholeReply(FAULTY)],
])("%s passes byte for byte, as does its request", async (_title, headers, text) => {
  const { chat, upstream } = await start((response) => response.writeHead(200, headers).end(text));
  expect(await chat()).toMatchObject({ text, headers });
  expect(upstream.requests[0].body.toString()).toBe(REQUEST);
});

test("a request that cannot be read passes, and so does its reply", async () => {
  const { chat, upstream } = await start((response) => response.writeHead(200, SSE).end(streamedReply(FAULTY)));
  const deep = `{"messages":${"[".repeat(1e5)}${"]".repeat(1e5)}}`;
  const odd = '{"tools":[null,7],"messages":[null,{"tool_calls":[{"id":{"toString":0}}]}]}';
  const bodies = ["not JSON", "[]", deep, odd, Buffer.from([255]), REQUEST.slice(0, -1)];
  for (const body of bodies) expect((await chat({ body })).text).toBe(streamedReply(FAULTY));
  expect(upstream.requests.map(({ body }) => body)).toEqual(bodies.map((body) => Buffer.from(body)));
});

test("a reply is left alone where the request allows no call", async () => {
  const item = { type: "function_call", call_id: "c", name: "record", arguments: FAULTY };
  const text = JSON.stringify({ output: [item] });
  const { url } = await start((response) => response.end(text));
  const tools = [{ type: "function", name: "record", parameters: SCHEMA }];
  const ask = async (path, request) => (await send(url + path, { body: JSON.stringify(request) })).text;
  expect(await ask("/responses", { tools })).toContain(REPAIRED);
  for (const request of [{}, { tools, tool_choice: "none" }, { tools, tool_choice: { type: "none" } }])
    expect(await ask("/responses", request)).toBe(text);
  // Its reply repeats calls that have already run.
  expect(await ask("/responses/compact", { tools })).toBe(text);
});

test("a whole reply past the limit passes unchecked", async () => {
  const text = wholeReply(FAULTY).padEnd(66 * 1024 * 1024);
  const { chat } = await start((response) => response.writeHead(200, JSON_TYPE).end(text));
  expect((await chat()).text === text).toBe(true);
});

test("a reply that has no body passes", async () => {
  const { url } = await start((response, { method }) =>
    method === "HEAD" ? response.writeHead(200, { "content-length": 5 }).end() : response.writeHead(204).end(),
  );
  expect(await send(url, { method: "HEAD" })).toMatchObject({ status: 200, headers: { "content-length": "5" } });
  expect(await send(url, { method: "DELETE" })).toMatchObject({ status: 204, text: "" });
});

test("a state folder that cannot be written costs no repair", async () => {
  const answer = (response) => response.writeHead(200, SSE).end(streamedReply(FAULTY));
  const { chat } = await start(answer, { env: { TOOL_REPAIR_HOME: "/dev/null/state" } });
  expect((await chat()).text).toContain(REPAIRED);
});

test("a repair leaves the other events as they were", async () => {
  const { text } = await (await start((response) => response.writeHead(200, SSE).end(streamedReply(FAULTY)))).chat();
  expect([text.startsWith(OPENING), text.includes(REPAIRED), text.endsWith(ENDING)]).toEqual([true, true, true]);
});

test("TOOL_REPAIR_DISABLE passes everything", async () => {
  const answer = (response) => response.writeHead(200, SSE).end(streamedReply(FAULTY));
  const { chat, sandbox } = await start(answer, { env: { TOOL_REPAIR_DISABLE: "1" } });
  expect([(await chat()).text, sandbox.telemetry()]).toEqual([streamedReply(FAULTY), []]);
});

describe.each(Object.entries(PACKERS))("%s", (coding, pack) => {
  test("bodies stay packed unless they have to be changed", async () => {
    const packed = { "content-encoding": coding };
    const replies = [wholeReply(VALID), wholeReply(FAULTY), streamedReply(FAULTY)];
    const { chat, upstream } = await start((response) => {
      const text = replies.shift();
      response.writeHead(200, { ...packed, ...(text.startsWith("{") ? JSON_TYPE : SSE) }).end(pack(text));
    });
    const ask = () => chat({ body: pack(REQUEST), headers: packed });

    expect(await ask()).toMatchObject({ bytes: pack(wholeReply(VALID)), headers: packed });
    for (const reply of [await ask(), await ask()])
      expect([reply.text, reply.headers["content-encoding"]]).toEqual([expect.stringContaining(REPAIRED), undefined]);
    expect(upstream.requests).toMatchObject(Array(3).fill({ body: pack(REQUEST), headers: packed }));
  });
});

test("text reaches the client while the reply is still open", async () => {
  const { url } = await start((response) => response.writeHead(200, SSE).write(OPENING));
  const reply = await fetch(`${url}/chat/completions`, { method: "POST", body: REQUEST });
  let text = "";
  for await (const chunk of reply.body) {
    text += Buffer.from(chunk);
    if (text.length >= OPENING.length) break;
  }
  expect(text).toBe(OPENING);
});

test.each([
  ["before the reply starts", "/chat/completions", ""],
  ["while a call is held", "/chat/completions", `data: {"choices":[{"delta":{"tool_calls":${callOf("{")}}}]}\n\n`],
  ["on another route", "/audio/speech", "sound"],
])("a client that hangs up %s cancels the upstream's request", async (_title, path, opening) => {
  const heard = Promise.withResolvers();
  const { url, sandbox, stop } = await start((response) => {
    if (opening) response.writeHead(200, SSE).write(opening);
    heard.resolve(response);
  });
  const client = request(url + path, { method: "POST" }).on("error", () => {});
  const started = opening && once(client, "response");
  client.end(path === "/audio/speech" ? "{}" : REQUEST);
  const closed = once(await heard.promise, "close");
  await started;
  client.destroy();
  await closed;
  expect([(await stop()).stderr, sandbox.telemetry()]).toEqual(["", []]);
});

test("a reply that breaks off breaks off for the client too", async () => {
  let upstreamSide;
  const { url, stop } = await start((response) => {
    upstreamSide = response;
    response.writeHead(200, SSE).write(OPENING);
  });
  const [reply] = await once(request(`${url}/chat/completions`, { method: "POST" }).end(REQUEST), "response");
  await once(reply, "data");
  upstreamSide.destroy();
  await expect(once(reply, "end")).rejects.toThrow();
  expect((await stop()).stderr).toBe("");
});

describe("JSON with too many values to parse", () => {
  const many = `[${"{},".repeat(600_000)}{}]`;
  const padded = (json) => `{"padding":${many},${json.slice(1)}`;

  test("passes unchecked, in a request and in a reply", async () => {
    const replies = [wholeReply(FAULTY), padded(wholeReply(FAULTY)), wholeReply(`{"tags":"x","label":${many}}`)];
    const unsent = [...replies];
    const { upstream, chat } = await start((response) => response.writeHead(200, JSON_TYPE).end(unsent.shift()));
    for (const [at, body] of [padded(REQUEST), REQUEST, REQUEST].entries()) {
      expect((await chat({ body })).text === replies[at]).toBe(true);
      expect(upstream.requests[at].body.toString() === body).toBe(true);
    }
  });

  test("ends the checks on a stream, whose reply is then not taken for an empty one", async () => {
    const line = (message, done) => `{"message":{"role":"assistant","content":""${message}},"done":${done}}\n`;
    const reply =
      line(`,"tool_calls":[{"function":{"name":"record","arguments":{"a":${many}}}}]`, false) + line("", true);
    const headers = { "content-type": "application/x-ndjson" };
    const { upstream, url } = await start((response) => response.writeHead(200, headers).end(reply));
    expect((await send(`${url}/api/chat`, { body: REQUEST })).text === reply).toBe(true);
    expect(upstream.requests).toHaveLength(1);
  });

  test("stays as it is in the arguments of a past call", async () => {
    const { upstream, chat } = await start((response) => response.writeHead(200, JSON_TYPE).end(wholeReply(VALID)));
    const past = `{"role":"assistant","tool_calls":${callOf(`{"a":${many}}`)}},{"role":"tool","tool_call_id":"c1","content":"ok"}`;
    const body = REQUEST.replace("}] }", `},${past}] }`);
    await chat({ body });
    expect(upstream.requests[0].body.toString() === body).toBe(true);
  });
});
