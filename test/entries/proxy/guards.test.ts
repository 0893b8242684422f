import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { createSandbox, listFiles } from "../../support/sandbox.ts";
import { SCHEMA, send, startProxy, startUpstream } from "./support.ts";

const MIB = 1024 * 1024;

async function start(answer, path = "") {
  const upstream = await startUpstream(answer);
  return { upstream, ...(await startProxy(upstream.url + path)) };
}

test.runIf(process.platform === "linux")("listens on loopback only", async () => {
  const { url } = await start();
  const port = Number(new URL(url).port).toString(16).toUpperCase().padStart(4, "0");
  const sockets = ["tcp", "tcp6"].flatMap((table) => readFileSync(`/proc/net/${table}`, "utf8").split("\n"));
  const listening = sockets.map((line) => line.trim().split(/\s+/)).filter((columns) => columns[3] === "0A");
  expect(listening.map(([, local]) => local).filter((local) => local.endsWith(port))).toEqual([`0100007F:${port}`]);
});

test("refuses web pages and foreign Host headers before the upstream hears of them", async () => {
  const { url, upstream } = await start();
  for (const headers of [
    { origin: "https://page.example" },
    { origin: "null" },
    { origin: url },
    { "sec-fetch-site": "cross-site" },
    { host: "page.example" },
    { host: "127.0.0.1.page.example" },
    { host: "localhost:80@page.example" },
  ]) {
    for (const method of ["GET", "POST", "OPTIONS"]) {
      const reply = await send(`${url}/chat/completions`, { method, headers });
      expect([headers, reply.status]).toEqual([headers, 403]);
      expect(reply.headers).not.toHaveProperty("access-control-allow-origin");
    }
  }
  expect(upstream.requests).toEqual([]);
  // Node's `fetch`, and so Qwen Code, sends the first of these.
  expect((await send(url, { headers: { "sec-fetch-mode": "cors", host: "LOCALHOST:1" } })).status).toBe(200);
});

test("serves the web origins that the user names, and no others", async () => {
  const upstream = await startUpstream((response) =>
    response.writeHead(200, { "access-control-allow-origin": "*" }).end("ok"),
  );
  const named = ["--allow-origin", "HTTP://Localhost:3000/", "--allow-origin", "app://notes"];
  const { url } = await startProxy(upstream.url, named);
  for (const origin of ["http://localhost:3000", "app://notes"]) {
    const asked = { "access-control-request-method": "POST", "access-control-request-headers": "authorization" };
    const preflight = await send(`${url}/chat/completions`, { method: "OPTIONS", headers: { origin, ...asked } });
    expect(preflight).toMatchObject({
      status: 204,
      headers: { "access-control-allow-origin": origin, "access-control-allow-headers": "authorization" },
    });
    const reply = await send(`${url}/models`, { headers: { origin, "sec-fetch-site": "cross-site" } });
    expect(reply).toMatchObject({ text: "ok", headers: { "access-control-allow-origin": origin, vary: "origin" } });
  }
  for (const headers of [
    { origin: "http://localhost:30000" },
    { origin: "https://localhost:3000" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { origin: "http://localhost:3000", host: "page.example" },
  ])
    expect([headers, (await send(url, { headers })).status]).toEqual([headers, 403]);
  expect(upstream.requests.map(({ method }) => method)).toEqual(["GET", "GET"]);
});

test.each(["*", "null", "localhost:3000", "https://*.example", "http://localhost/chat"])(
  "refuses --allow-origin %s",
  async (origin) => {
    const done = await createSandbox().cli(["proxy", "--upstream", "http://127.0.0.1:1", "--allow-origin", origin]);
    expect(done).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--allow-origin takes one page's origin"),
    });
  },
);

test("reaches the routes that llama.cpp has beside /v1", async () => {
  const { url, upstream } = await start(undefined, "/v1");
  const paths = ["/props", "/tokenize", "/slots/0?action=erase", "/v1/tokenize", "/models", "/completions", "/propsy"];
  for (const path of paths) await send(url + path);
  expect(upstream.requests.map((each) => each.url)).toEqual([
    ...paths.slice(0, 4),
    ...paths.slice(4).map((path) => `/v1${path}`),
  ]);
});

test("no path leads to another server, or out of the upstream's path", async () => {
  const other = await startUpstream();
  const { url, upstream } = await start(undefined, "/api/v1/");
  const { host } = new URL(other.url);
  for (const path of [`//${host}/x`, `/@${host}/x`, `${other.url}/x`, "/../../x", "/%2e%2e/x", "/..\\x"])
    await send(url, { path });
  expect(other.requests).toEqual([]);
  expect(upstream.requests.map((each) => each.url)).toEqual([
    `/api/v1//${host}/x`,
    `/api/v1/@${host}/x`,
    ...Array(4).fill("/api/v1/x"),
  ]);
});

test("hands a redirect back, and does not follow it", async () => {
  const other = await startUpstream();
  const { url } = await start((response) => response.writeHead(307, { location: other.url }).end());
  const reply = await send(`${url}/v1/messages`, { body: "{}", headers: { "x-api-key": "dummy" } });
  expect([reply.status, reply.headers.location, other.requests]).toEqual([307, other.url, []]);
});

test("answers a WebSocket with 426, so that the client falls back", async () => {
  const { url, upstream } = await start();
  const reply = await send(`${url}/responses`, { headers: { connection: "Upgrade", upgrade: "websocket" } });
  expect([reply.status, upstream.requests]).toEqual([426, []]);
});

test("refuses a body past the limit, whether its length is declared or not", async () => {
  const { url, upstream } = await start();
  const declared = request(`${url}/v1/messages`, { method: "POST", headers: { "content-length": 64 * MIB + 1 } });
  declared.write("{");
  expect((await once(declared, "response"))[0].statusCode).toBe(413);
  declared.destroy();
  const reply = await send(url, { body: Buffer.alloc(80 * MIB), headers: { "transfer-encoding": "chunked" } });
  expect([reply.status, JSON.parse(reply.text).error.message]).toEqual([413, expect.stringContaining("64 MiB")]);
  expect(upstream.requests).toEqual([]);
});

test("hands on a body that unpacks to more than the limit without reading it", async () => {
  const { url, upstream } = await start();
  const body = gzipSync(Buffer.alloc(65 * MIB, " "));
  expect((await send(`${url}/responses`, { body, headers: { "content-encoding": "gzip" } })).text).toBe("ok");
  expect(upstream.requests[0].body.equals(body)).toBe(true);
});

test("an unreachable upstream is a 502 that each official client can read", async () => {
  const { url: baseURL, upstream } = await start(undefined, "/v1?key=SECRET");
  upstream.stop();
  const options = { baseURL, apiKey: "dummy", maxRetries: 0 };
  const error = { type: "api_error", message: `tool-repair proxy: cannot reach ${upstream.url}/v1 (ECONNREFUSED)` };
  const params = { model: "m", messages: [], max_tokens: 1 };
  await expect(new OpenAI(options).chat.completions.create(params)).rejects.toMatchObject({ status: 502, error });
  await expect(new OpenAI(options).responses.create(params)).rejects.toMatchObject({ status: 502, error });
  const anthropic = { status: 502, error: { type: "error", error } };
  await expect(new Anthropic(options).messages.create(params)).rejects.toMatchObject(anthropic);
});

test("stores and prints no header, query or body, even with debug on and when a reply breaks", async () => {
  const sandbox = createSandbox();
  sandbox.configure({ debug: true });
  const sent = ['{"label":"SECRET","tags":"SECRET"}', '{"label":["SECRET",1]}', '{"label":"SECRET'];
  const tool_calls = sent.map((text, id) => ({ id: `c${id}`, function: { name: "record", arguments: text } }));
  const upstream = await startUpstream((response, { method }) => {
    response.writeHead(200, { "content-type": "application/json", "set-cookie": "SECRET" });
    if (method === "GET") response.write("SECRET", () => response.destroy());
    else response.end(JSON.stringify({ choices: [{ message: { tool_calls }, finish_reason: "tool_calls" }] }));
  });
  const proxy = await startProxy(`${upstream.url}?key=SECRET`, [], { sandbox });
  const tools = [{ function: { name: "record", description: "SECRET", parameters: SCHEMA } }];
  await send(`${proxy.url}/chat/completions?token=SECRET`, {
    headers: { authorization: "Bearer SECRET", "x-session-id": "SECRET" },
    body: JSON.stringify({ model: "m", tools, messages: [{ role: "user", content: "SECRET" }] }),
  });
  await expect(send(`${proxy.url}/models`)).rejects.toThrow();
  const { stdout, stderr } = await proxy.stop();

  // The cut-off call has the reply sent back twice.
  expect(sandbox.telemetry()).toHaveLength(9);
  const paths = listFiles(sandbox.root).map((name) => join(sandbox.root, name));
  const stored = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "utf8"));
  expect([stdout, stderr, ...paths, ...stored].filter((text) => text.includes("SECRET"))).toEqual([]);
});
