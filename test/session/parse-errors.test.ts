// What a plugin is answered when the server could not parse the model's call.
import { expect, test } from "vitest";
import { PEG_ERROR } from "../real-hosts/support/parse-errors.ts";
import { createSandbox, parseLines, toLines } from "../support/sandbox.ts";

const context = { host: "pi", session: "s", promptId: "p", defaultMode: "assist", tools: [{ name: "t", schema: {} }] };
const failed = { content: "", parseError: {} };

async function actionsFor(...lines) {
  const input = toLines(lines.map((line) => ({ ...context, ...line })));
  return parseLines((await createSandbox().cli(["repair"], { input })).stdout).map(({ action }) => action);
}

test("the tries stay used up while the host repeats its request, until a call or a user message comes", async () => {
  const call = { tool: "t", arguments: "{}" };
  expect(await actionsFor(failed, failed, failed, failed, call, failed, failed, { ...failed, promptId: "q" })).toEqual([
    ...["blocked", "blocked", "passed", "passed"],
    ...["passed", "blocked", "blocked", "blocked"],
  ]);
});

test("nudges and parse errors share one bound", async () => {
  expect(await actionsFor({ content: "" }, failed, failed)).toEqual(["blocked", "blocked", "passed"]);
});

test("an error that is not known gets no decision, and is not taken for an empty reply", async () => {
  const lines = [{ message: "out of memory" }, PEG_ERROR.error].map((serverError) => ({ content: "", serverError }));
  expect(await actionsFor(...lines)).toEqual([undefined, "blocked"]);
});

test.each([
  ["at the reply's start", 40, "", "t", "rewritten"],
  ["after text that has arrived", 240, "a".repeat(200), "t", "rewritten"],
  ["after output that never arrived", 240, "", "t", "blocked"],
  ["that only reads, after such output", 240, "", "read", "rewritten"],
])("a call that llama.cpp quotes %s", async (_name, position, content, name, action) => {
  const message = `Failed to parse input at pos ${position}: <tool_call>{"name": "${name}", "arguments": {"path": "a",}}</tool_call>`;
  const tools = [{ name, schema: {} }];
  expect(await actionsFor({ content, tools, serverError: { message } })).toEqual([action]);
});

test.each([
  [
    "holds its markup in another form",
    'log: <tool_call>{"arguments": {"path": "a"}, "name": "deploy"}</tool_call>',
    "blocked",
  ],
  ["only names its tool", "Use deploy.", "rewritten"],
])("a quoted call, where the history %s", async (_name, shown, action) => {
  const message =
    'Failed to parse input at pos 0: <tool_call>{"name": "deploy", "arguments": {"path": "a",}}</tool_call>';
  const line = { content: "", tools: [{ name: "deploy", schema: {} }], history: [shown], serverError: { message } };
  expect(await actionsFor(line)).toEqual([action]);
});
