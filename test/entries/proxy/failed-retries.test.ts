// What the client gets when a request of the proxy's own fails, or when the tries are used up.
import { describe, expect, test } from "vitest";
import { openAiChat } from "../../real-hosts/support/wire/openai-chat.ts";
import { APIS, call, lasting, post, startConversation, startProxy, startUpstream, WAYS } from "./support.ts";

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
    const turns = failures.flatMap(([failure]) => [CUT, ...lasting(failure, streamed && failure.status !== 400)]);
    const talk = await start(...turns, [VALID]);
    for (const [{ status, body }, words] of failures) {
      const response = await post(api, talk.proxy.url, streamed);
      if (!streamed) expect([response.status, JSON.parse(response.text)]).toEqual([status, body]);
      else expect(response.text.trim().split("\n").at(-1)).toMatch(new RegExp(`"error":(?=.*${words})(?=.*${status})`));
      expect(response.text).not.toMatch(/rm -|No call of this reply|\[DONE\]|message_stop|"done":true/);
    }
    expect((await talk.ask()).calls).toMatchObject([{ text: VALID.arguments }]);
  });

  test("the official client raises that failure, and one of a retry that breaks off", async () => {
    const busy = lasting({ status: 503 }, streamed);
    const talk = await start(CUT, ...busy, CUT, streamed ? { text: "Half", drop: true } : { status: 502 });
    // Ollama's client is not among the quick tests.
    await expect(talk.ask()).rejects.toThrow(api === "ollama" ? undefined : /overloaded/);
    await expect(talk.ask()).rejects.toThrow();
    expect(talk.requests).toHaveLength(busy.length + 3);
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

describe.each(Object.keys(APIS))("%s, once the stream has begun", (api) => {
  const soon = (status) => ({ status, headers: { "retry-after-ms": "1" } });

  test("the task goes on after a 429 and a 500, as it does where the SDK itself sends the request", async () => {
    const talk = await startConversation(api, [CUT, soon(429), soon(500), CUT, soon(408), [VALID]]);
    expect((await talk.ask()).calls).toMatchObject([{ text: VALID.arguments }]);
    const [, first, ...resent] = talk.requests.map(({ history }) => history);
    expect(resent.slice(0, 2)).toEqual([first, first]);
  });

  test("nothing is sent again after a nudge, or if the server asks for more than a minute", async () => {
    const later = (wait) => ({ status: 429, headers: { "retry-after": wait } });
    const tomorrow = new Date(Date.now() + 86_400_000).toUTCString();
    const talk = await startConversation(api, [{ text: "Next:" }, soon(429), CUT, later("61"), CUT, later(tomorrow)]);
    expect((await talk.ask()).text).toBe("Next:");
    for (const _time of [1, 2]) expect((await post(api, talk.proxy.url, true)).text).toContain("overloaded");
    expect(talk.requests).toHaveLength(6);
  });
});

test("a retry that gets no response at all is sent again too", async () => {
  const stream = (turn) => (response) => {
    const events = [...openAiChat.events({ serial: 1, reasoning: [], text: [], ...turn })];
    const frames = events.filter((event) => typeof event === "object").map(openAiChat.frame);
    // On a connection that is reused, the proxy would take the reset for an idle one's.
    response.writeHead(200, { connection: "close" }).end(frames.join("") + openAiChat.ending);
  };
  const answers = [stream({ ...CUT, text: [] }), (response) => response.destroy(), stream({ calls: [VALID] })];
  const upstream = await startUpstream((response) => answers.shift()(response));
  const { calls } = await APIS.chat.ask((await startProxy(upstream.url)).url, [{ role: "user", content: "go" }], true);
  expect(calls).toMatchObject([{ text: VALID.arguments }]);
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
