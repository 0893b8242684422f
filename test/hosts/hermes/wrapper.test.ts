// Hermes after 0.19.0 takes a list of calls in its wrapper. No such release can be run here, so these are its lines.
import { expect, test } from "vitest";
import { createSandbox, parseLines, toLines } from "../../support/sandbox.ts";

const object = (properties, required) => ({ type: "object", properties, required });
const entry = object({ name: { type: "string" }, arguments: { type: "object" } }, ["name", "arguments"]);
const tools = [
  { name: "tool_call", schema: object({ calls: { type: "array", items: entry } }, ["calls"]) },
  { name: "terminal", schema: object({ command: { type: "string" } }, ["command"]) },
];
const unlistedTools = [{ name: "todo_list", schema: object({ id: { type: "integer" } }, ["id"]) }];

const todo = (id) => `{"name":"todo_list","arguments":{"id":${id}}}`;
const list = (...entries) => `{"calls":[${entries}]}`;
const LONG = "1400000000000000123";
const CONNECTOR = '{"name":"connectors__mail__send","arguments":{}}';

async function decide(tool, text, fields) {
  const line = { host: "hermes", session: "s", replyId: "r", defaultMode: "assist", tools, unlistedTools };
  const input = toLines([{ ...line, tool, arguments: text, ...fields }]);
  return parseLines((await createSandbox().cli(["repair"], { input })).stdout)[0];
}

test.each([
  ["a valid list", list(todo(1))],
  ["the earlier form, which it still takes", todo(1)],
  ["that form with its arguments as text", '{"name":"todo_list","arguments":"{\\"id\\":1}"}'],
  ["tools that only Hermes knows", list(CONNECTOR, CONNECTOR)],
])("%s passes", async (_, text) => {
  expect(await decide("tool_call", text)).toMatchObject({ action: "passed", tool: "tool_call", arguments: text });
});

test.each([
  ["a fault inside", "tool_call", list(todo('"1"'), todo(LONG)), list(todo(1), todo(LONG))],
  ["an entry that is no list", "tool_call", `{"calls":${todo('"1"')}}`, list(todo(1))],
  ["the earlier form in Python's quotes", "tool_call", todo(1).replaceAll('"', "'"), todo(1)],
  ["a deferred tool by its own name", "todo_list", `{"id":${LONG}}`, list(todo(LONG))],
])("%s is rewritten", async (_, tool, text, wanted) => {
  expect(await decide(tool, text)).toMatchObject({ action: "rewritten", tool: "tool_call", arguments: wanted });
});

test("a listed tool is taken out of the list, and one block stops the whole list", async () => {
  expect(await decide("tool_call", list('{"name":"terminal","arguments":{"command":"ls"}}'))).toMatchObject({
    action: "rewritten",
    tool: "terminal",
    arguments: '{"command":"ls"}',
  });
  const text = list(todo('"2k"'), todo(1));
  expect(await decide("tool_call", text)).toMatchObject({ action: "blocked", tool: "tool_call", arguments: text });
});

test("only a mode that rewrites moves a call into the wrapper", async () => {
  expect(await decide("todo_list", '{"id":1}', { config: { mode: "observe" } })).toMatchObject({ tool: "todo_list" });
});

test("a fresh id is none that was used", async () => {
  const usedIds = ["functions.terminal:1"];
  expect(await decide("terminal", "{}", { model: "kimi-k2", usedIds })).toMatchObject({
    callId: "functions.terminal:2",
  });
  expect(await decide("terminal", "{}")).not.toHaveProperty("callId");
});
