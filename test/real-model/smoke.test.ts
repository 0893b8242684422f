// llama.cpp's real server with a tiny model. It cannot solve tasks, so its template leads it to one call.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { send, startProxy } from "../entries/proxy/support.ts";
import { PATHS, readingsOf, requestFor } from "../support/calls-in-response.ts";
import { createSandbox } from "../support/sandbox.ts";
import { isSetUp, startLlamaServer } from "./server.ts";

const TOOL = {
  name: "ping",
  schema: { type: "object", properties: { host: { enum: ["db"] } }, required: ["host"], additionalProperties: false },
};
const WAYS = ["chat", "messages", "responses"].flatMap((api) => [true, false].map((stream) => ({ api, stream })));

describe.skipIf(!isSetUp("smoke")).each([true, false])("with its parser on: %s", (parser) => {
  let server;
  beforeAll(async () => {
    server = await startLlamaServer("smoke", { parser });
  });
  afterAll(() => server?.stop());

  test.each(WAYS)("a call on $api, streamed: $stream, reaches the client once", async ({ api, stream }) => {
    const { url, sandbox } = await startProxy(`${server.url}/v1`);
    const body = requestFor(api, TOOL, "Ping db.", { stream, max_tokens: 40 });
    const { text } = await send(url + PATHS[api], { body });
    const once = [["ping", { host: "db" }]];
    expect(readingsOf(api, text), text).toEqual(api === "responses" && stream ? [once, once] : [once]);
    expect(sandbox.telemetry().map(({ status }) => status)).toEqual([parser ? "valid" : "repaired"]);
  });

  test.runIf(parser)("its routes beside /v1 are reached", async () => {
    const { url } = await startProxy(`${server.url}/v1`);
    expect(JSON.parse((await send(`${url}/props`)).text)).toHaveProperty("chat_template");
    expect(JSON.parse((await send(`${url}/tokenize`, { body: '{"content": "a b"}' })).text).tokens).toHaveLength(2);
  });
});

test.skipIf(!isSetUp("smoke"))("eval finds that a template without tools drops them", async () => {
  const server = await startLlamaServer("smoke", { ownTemplate: true });
  const done = await createSandbox()
    .cli(["eval", "--upstream", `${server.url}/v1`, "--tasks", "0", "--max-tokens", "8", "--json"])
    .finally(server.stop);
  expect(JSON.parse(done.stdout).checks[0]).toMatchObject({ name: "tools", status: "fail" });
});
