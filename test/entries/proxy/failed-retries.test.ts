// What the client gets when a request of the proxy's own fails, or when the tries are used up.
import { describe, expect, test } from "vitest";
import { call, post, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

const VALID = call('{"label":"a"}');
const CUT = { text: "Working.", calls: [call('{"label":"rm -')], cutOff: true };
const FULL = { type: "invalid_request_error", code: "context_length_exceeded", message: "prompt is too long" };
const TOKEN_LIMIT = /"(finish|stop|done)_reason":"(length|max_tokens)"|"status":"incomplete"/;

describe.each(WAYS)("$api, streamed: $streamed", ({ api, streamed }) => {
  const start = (...turns) => startConversation(api, turns, { streamed });

  test("the failed retry of a stopped call reaches the client with its status and the provider's words", async () => {
    const failures = [
      [{ status: 429, body: { error: { type: "rate_limit_error", message: "slow down" } } }, "slow down"],
      [{ status: 500, body: { error: "out of memory" } }, "out of memory"],
      [{ status: 400, body: { error: FULL } }, FULL.message],
    ];
    const talk = await start(...failures.flatMap(([failure]) => [CUT, failure]), [VALID]);
    for (const [{ status, body }, words] of failures) {
      const response = await post(api, talk.proxy.url, streamed);
      if (!streamed) expect([response.status, JSON.parse(response.text)]).toEqual([status, body]);
      else expect(response.text.trim().split("\n").at(-1)).toMatch(new RegExp(`"error":(?=.*${words})(?=.*${status})`));
      expect(response.text).not.toMatch(/rm -|No call of this reply|\[DONE\]|message_stop|"done":true/);
    }
    expect((await talk.ask()).calls).toMatchObject([{ text: VALID.arguments }]);
  });

  test("the official client raises that failure, and one of a retry that breaks off", async () => {
    const talk = await start(CUT, { status: 503 }, CUT, streamed ? { text: "Half", drop: true } : { status: 502 });
    // Ollama's client is not among the quick tests.
    await expect(talk.ask()).rejects.toThrow(api === "ollama" ? undefined : /overloaded/);
    await expect(talk.ask()).rejects.toThrow();
    expect(talk.requests).toHaveLength(4);
  });

  test("three cut-off calls end as text, at the token limit", async () => {
    const talk = await start(CUT, CUT, CUT);
    const { text } = await post(api, talk.proxy.url, streamed);
    expect(text).toContain("No tries are left");
    expect(text).toMatch(TOKEN_LIMIT);
  });

  test("a reply that ends at the client's own small limit is not nudged", async () => {
    const talk = await start(...Array(2).fill({ reasoning: "Hm.", cutOff: true }));
    const field = api === "responses" ? "max_output_tokens" : "max_tokens";
    const limit = (tokens) => (api === "ollama" ? { options: { num_predict: tokens } } : { [field]: tokens });
    expect((await post(api, talk.proxy.url, streamed, limit(200))).text).toMatch(TOKEN_LIMIT);
    expect([talk.requests.length, talk.proxy.sandbox.events()]).toEqual([1, []]);
    expect((await post(api, talk.proxy.url, streamed, limit(32_000))).text).toContain("Done.");
  });
});

const stopped = { type: "tool_use", id: "a", name: "record", input: '{"label":"rm -' };

async function behindProxy(...answers) {
  const upstream = await startUpstream((response) => answers.shift()(response));
  return post("messages", (await startProxy(upstream.url)).url, false);
}

const replyWith = (content, usage) => (response) =>
  response.end(JSON.stringify({ content, stop_reason: "end_turn", usage }));

test("the provider's headers come with its error, and a broken connection is a 502", async () => {
  const busy = (response) => response.writeHead(429, { "retry-after": "7" }).end("busy");
  const limited = await behindProxy(replyWith([stopped]), busy);
  expect([limited.status, limited.headers["retry-after"], limited.text]).toEqual([429, "7", "busy"]);
  const broken = (response) => response.write("{", () => response.destroy());
  expect((await behindProxy(replyWith([stopped]), broken)).status).toBe(502);
});

test("input and cache tokens are those of the client's own request, and output tokens are summed", async () => {
  const first = { input_tokens: 5, cache_creation_input_tokens: 100_000, cache_read_input_tokens: 0, output_tokens: 7 };
  const retry = {
    input_tokens: 90,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: 100_000,
    output_tokens: 3,
  };
  const { text } = await behindProxy(replyWith([stopped], first), replyWith([{ type: "text", text: "No." }], retry));
  expect(JSON.parse(text).usage).toEqual({ ...first, output_tokens: 10 });
});
