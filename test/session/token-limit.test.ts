// A gateway may close the JSON of a call that the token limit cut off, so that only the finish reason shows it.
import { describe, expect, test } from "vitest";
import { createSession, repairToolCall } from "../../src/index.ts";
import { call, SCHEMA, startConversation, WAYS } from "../entries/proxy/support.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startEngine } from "./agents.ts";

const tools = [{ name: "record", schema: SCHEMA }];
const [WHOLE, CLOSED] = ['{"label":"whole"}', '{"label":"def ma"}'];

test.for([SCHEMA, undefined])("the engine rejects it, with or without a schema", (schema) => {
  expect(repairToolCall({ tool: "record", schema, arguments: CLOSED, cutOff: true })).toMatchObject({
    status: "rejected",
    problems: [{ kind: "cut-off", path: "" }],
    message: expect.stringContaining("token limit"),
  });
});

describe.each(["assist", "rewrite", "block"])("a session in %s", (mode) => {
  const actionsOn = async (session, ...texts) => {
    const calls = texts.map((text) => ({ tool: "record", arguments: text }));
    return (await session.onReply({ calls, cutOff: true })).calls.map(({ action }) => action);
  };

  test("blocks only the last call, and only once", async () => {
    const session = createSession({ tools, config: { mode } });
    expect(await actionsOn(session, WHOLE, CLOSED)).toEqual(["passed", "blocked"]);
    expect(await actionsOn(session, CLOSED)).toEqual(["passed"]);
  });

  test.for(['{"label":"def ma', "{}"])("blocks %s every time", async (text) => {
    const session = createSession({ tools, config: { mode } });
    for (const _time of [1, 2, 3]) expect(await actionsOn(session, text)).toEqual(["blocked"]);
  });
});

test("a call that is sent again gets its repairs", async () => {
  const session = createSession({ tools });
  const input = { label: "a", tags: "x" };
  const reply = {
    role: "assistant",
    content: [{ type: "tool_use", name: "record", input }],
    stop_reason: "max_tokens",
  };
  expect((await session.onReply(reply)).calls).toMatchObject([{ action: "blocked" }]);
  expect((await session.onReply(reply)).calls).toMatchObject([{ action: "rewritten", input: { tags: ["x"] } }]);
});

test("a call inside a host's wrapper is blocked too", async () => {
  const wrapper = { name: "tool_call", schema: { type: "object", properties: { name: {}, arguments: {} } } };
  const ask = startEngine(createSandbox(), { host: "hermes", tools: [wrapper], unlistedTools: tools });
  const sent = { tool: "tool_call", arguments: `{"name":"record","arguments":${CLOSED}}`, cutOff: true };
  expect((await ask({ ...sent, replyId: "1" })).action).toBe("blocked");
  expect((await ask({ ...sent, replyId: "2" })).action).toBe("passed");
});

test.for(WAYS)("the proxy asks again: $api, streamed: $streamed", async ({ api, streamed }) => {
  const closed = { calls: [call(CLOSED)], cutOff: true };
  const talk = await startConversation(api, [closed, [call(WHOLE, "record", "call_2")]], { streamed });
  expect((await talk.ask()).calls.map(({ text }) => text)).toEqual([WHOLE]);
  expect(talk.seen().at(-1).text).toMatch(/did not run.*token limit/s);
});
