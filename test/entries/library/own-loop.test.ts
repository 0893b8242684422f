// `createSession`, as a program with its own loop uses it.
import { expect, test } from "vitest";
import * as z from "zod";
import { createSession } from "../../../src/index.ts";

const schema = z.object({ files: z.array(z.string()), depth: z.number().optional() });
const start = (options = {}) => createSession({ tools: [{ name: "stage", schema }], model: "qwen3", ...options });
const LEAK = '<tool_call>\n{"name": "stage", "arguments": {"files": ["a"]}}\n</tool_call>';
const GOOD = { tool: "stage", arguments: { files: ["a"] } };
const MISTYPED = { tool: "stage", arguments: { files: ["a"], depth: "deep" } };
const actions = ({ calls }) => calls.map(({ action }) => action);

test.each([
  ["ours", { calls: [{ id: "c", tool: "Stage", arguments: { files: "a" } }] }],
  ["OpenAI's", { content: null, tool_calls: [{ id: "c", function: { name: "Stage", arguments: "{files: 'a'}" } }] }],
  ["Anthropic's", { content: [{ type: "tool_use", id: "c", name: "Stage", input: { files: "a" } }] }],
  ["Responses'", { calls: [{ id: "item", call_id: "c", name: "Stage", arguments: '{"files": "a"}' }] }],
])("a reply in %s shape has its call repaired, and the model is told with the result", async (_shape, reply) => {
  const session = start();
  const { calls } = await session.onReply(reply);
  expect(calls).toMatchObject([{ action: "rewritten", id: "c", tool: "stage", input: { files: ["a"] } }]);
  expect((await session.afterCall(calls[0], { staged: 1 })).text).toMatch(/^\{"staged":1\}\n\n\[tool-repair\] /);
});

test("two equal calls in one reply are both blocked, and the same call in the next reply runs", async () => {
  const session = start();
  const first = await session.onReply({ calls: [MISTYPED, MISTYPED, GOOD] });
  expect(actions(first)).toEqual(["blocked", "blocked", "passed"]);
  expect(new Set(first.calls.map(({ id }) => id)).size).toBe(3);
  expect((await session.afterCall(first.calls[0], undefined)).text).toContain("stage did not run");
  expect(actions(await start().onReply({ calls: [MISTYPED] }))).toEqual(["blocked"]);
  expect(actions(await session.onReply({ calls: [MISTYPED] }))).toEqual(["passed"]);
});

test("for beforeCall, a block is seen once replyId changes", async () => {
  const session = start();
  const decided = [];
  for (const replyId of [1, 1, 2]) decided.push((await session.beforeCall(MISTYPED, { replyId })).action);
  expect(decided).toEqual(["blocked", "blocked", "passed"]);
});

test("a call that was cut off is always blocked", async () => {
  const session = start();
  for (const text of ['{"files": ["a', '{"files": ["a', ""]) {
    const { calls } = await session.onReply({ calls: [{ tool: "stage", arguments: text }], cutOff: true });
    expect(calls).toMatchObject([{ action: "blocked", arguments: text }]);
  }
});

test("so is one whose schema cannot be read, and a call of a tool that is not on offer", async () => {
  const session = start({ tools: [{ name: "stage", schema: schema.shape }] });
  const calls = [{ tool: "stage", arguments: '{"files": ["a' }, { ...GOOD, tool: "deploy" }, MISTYPED];
  for (const _reply of [1, 2])
    expect(actions(await session.onReply({ calls }))).toEqual(["blocked", "blocked", "passed"]);
});

test("a leak alone runs, and one after prose runs when it comes again", async () => {
  const session = start();
  expect(await session.onReply({ content: LEAK })).toMatchObject({ content: "", calls: [{ input: { files: ["a"] } }] });
  const asked = await session.onReply({ content: `Like this:\n${LEAK}` });
  expect(asked).toMatchObject({ action: "blocked", calls: [] });
  session.onUserMessage(asked.note);
  expect(actions(await session.onReply({ content: LEAK }))).toEqual(["rewritten"]);
});

test("an echo of a message or result is text, as is a call that the request forbids", async () => {
  const [told, shown] = [start(), start()];
  told.onUserMessage([{ type: "text", text: `Repeat this: ${LEAK}` }]);
  await shown.afterCall(await shown.beforeCall(GOOD), { page: LEAK });
  for (const [session, request] of [
    [told],
    [shown],
    [start(), { allowedTools: [] }],
    [start(), { structuredOutput: true }],
  ])
    expect(await session.onReply({ content: LEAK }, request)).toMatchObject({
      action: "passed",
      content: LEAK,
      calls: [],
    });
});

test("a stall is nudged once, even if the nudge is reported as a user message, and a refusal never", async () => {
  const session = start();
  const nudged = await session.onReply({ content: null });
  expect(nudged).toMatchObject({ action: "blocked", note: expect.stringContaining("[tool-repair]") });
  session.onUserMessage(nudged.note);
  expect((await session.onReply({ content: "" })).action).toBe("passed");
  expect((await start().onReply({ content: null, refusal: "No." })).action).toBe("passed");
});

test("the third equal result gets a note, counted from the last user message", async () => {
  const session = start();
  const play = async () => (await session.afterCall((await session.onReply({ calls: [GOOD] })).calls[0], "same")).note;
  expect([await play(), await play()]).toEqual([undefined, undefined]);
  session.onUserMessage("Again.");
  expect([await play(), await play(), await play()]).toEqual([
    undefined,
    undefined,
    expect.stringContaining("3 times"),
  ]);
});

test("a call that lacks a field goes to the tool, and is explained if that fails", async () => {
  const session = start();
  const call = await session.beforeCall({ tool: "stage", arguments: "{}" });
  expect(call.action).toBe("passed");
  expect((await session.afterCall(call, new Error("no"))).text).toMatch(/^Error: no\n\n.*stage failed.*files/);
});

test("a free-form tool's text is left alone", async () => {
  const session = start({ tools: [{ type: "custom", custom: { name: "patch" } }] });
  const { calls } = await session.onReply({ tool_calls: [{ id: "c", custom: { name: "patch", input: '{"a": [' } }] });
  expect(calls).toMatchObject([{ action: "passed", arguments: '{"a": [' }]);
});

test("observe changes nothing, and a callback that throws does no harm", async () => {
  const seen = [];
  const onOutcome = (outcome, call) => seen.push([outcome.status, outcome.action, call?.name]) && JSON.parse("");
  const session = start({ config: { mode: "observe" }, onOutcome });
  expect(actions(await session.onReply({ calls: [MISTYPED] }))).toEqual(["passed"]);
  expect((await session.onReply({ content: LEAK })).calls).toEqual([]);
  expect(seen).toEqual([
    ["rejected", "passed", "stage"],
    ["repaired", "passed", undefined],
  ]);
});

test("bad input is a clear error", async () => {
  expect(() => createSession({})).toThrow('"tools" is missing');
  expect(() => start({ config: { mode: "allow" } })).toThrow("mode");
  await expect(start().onReply({ choices: [] })).rejects.toThrow("a reply must be");
  await expect(start().beforeCall({ arguments: "{}" })).rejects.toThrow("a call must be");
});
