import { expect, test } from "vitest";
import { VERSION } from "../../../src/version.ts";
import { createSandbox } from "../../support/sandbox.ts";
import { send, startProxy, startUpstream } from "./support.ts";

test("health gives the version, and the upstream hears nothing", async () => {
  const upstream = await startUpstream();
  const { url } = await startProxy(upstream.url);
  const { status, text } = await send(`${url}/tool-repair/health`);
  expect([status, JSON.parse(text), upstream.requests]).toEqual([200, { status: "ok", version: VERSION }, []]);
});

test("a /v1 on both sides is sent once, and Ollama's own API lies beside it", async () => {
  const upstream = await startUpstream();
  const { url } = await startProxy(`${upstream.url}/v1/`);
  for (const path of ["/v1/models", "/models", "/v1beta/models", "/api/tags"]) await send(url + path);
  expect(upstream.requests.map((each) => each.url)).toEqual([
    "/v1/models",
    "/v1/models",
    "/v1/v1beta/models",
    "/api/tags",
  ]);
});

test("finds an upstream that is named localhost", async () => {
  const { url } = await startProxy((await startUpstream()).url.replace("127.0.0.1", "localhost"));
  expect((await send(url)).text).toBe("ok");
});

test("says once that a route with tools is not checked", async () => {
  const { url, stop } = await startProxy((await startUpstream()).url);
  const body = JSON.stringify({ tools: [{ functionDeclarations: [] }] });
  for (const path of ["/m:generateContent?key=SECRET", "/m:generateContent", "/v1/messages/count_tokens"])
    await send(url + path, { body });
  await send(`${url}/embeddings`, { body: JSON.stringify({ input: "tools", tools: [] }) });
  expect((await stop()).stderr).toMatch(/^tool-repair: requests to \/m:generateContent offer .* not checked\n$/);
});

test.each([
  [["--upstream", "http://127.0.0.1:2/?key=SECRET"], /^tool-repair: --upstream is given twice[^?]*$/],
  [["--listen", "0.0.0.0:8787"], /the port with --port/],
  [["--workspace", "missing"], /no such folder/],
])("refuses %j", async (flags, message) => {
  const result = await createSandbox().cli(["proxy", "--upstream", "http://127.0.0.1:1", ...flags]);
  expect(result).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(message) });
});

test.runIf(process.platform === "linux")("listens on another loopback address, with no warning", async () => {
  const { url, stop } = await startProxy((await startUpstream()).url, ["--listen", "127.0.0.2"]);
  expect([new URL(url).hostname, (await send(url)).text]).toEqual(["127.0.0.2", "ok"]);
  expect((await send(url, { headers: { host: "page.example" } })).status).toBe(403);
  expect((await stop()).stderr).toBe("");
});

test("holds more requests open than Bun's fetch would", async () => {
  const waiting = [];
  const upstream = await startUpstream((response) => {
    if (waiting.push(response) === 300) for (const each of waiting) each.end("ok");
  });
  const { url } = await startProxy(upstream.url);
  const replies = await Promise.all(Array.from({ length: 300 }, () => send(url)));
  expect(new Set(replies.map(({ text }) => text))).toEqual(new Set(["ok"]));
});

test("reaches an upstream that is not on loopback through the environment's proxy", async () => {
  const company = await startUpstream();
  const { url } = await startProxy("http://model.invalid/v1", [], { env: { HTTP_PROXY: company.url } });
  await send(`${url}/models`);
  expect(company.requests).toMatchObject([{ url: "http://model.invalid/v1/models" }]);
});
