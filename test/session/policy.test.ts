// What the session makes of a request's limits, of its settings and of a host's table.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { compileOnce } from "../../src/engine/schema/compile.ts";
import { Session } from "../../src/session/session.ts";
import { FULL_DELIVERY, newTurn } from "../../src/session/turn.ts";
import { mergeSettings } from "../../src/state/config/settings.ts";
import { MemoryStore } from "../../src/state/store.ts";
import { createSandbox } from "../support/sandbox.ts";
import { kindOf, MODEL, startEngine } from "./agents.ts";

const text = { type: "string" };
const TOOLS = [
  { name: "bash", schema: { type: "object", properties: { command: text } } },
  { name: "read", schema: { type: "object", properties: { path: text } } },
  { name: "ping", schema: { type: "object", properties: {}, additionalProperties: false } },
];
const leak = (name, args) => `<tool_call>\n${JSON.stringify({ name, arguments: args })}\n</tool_call>`;
const [SHELL, READ] = [leak("bash", { command: "rm a" }), leak("read", { path: "a" })];
const BARE = JSON.stringify({ name: "bash", arguments: { command: "rm a" } });

function start(context) {
  const box = createSandbox();
  const ask = startEngine(box, { model: MODEL, tools: TOOLS, promptId: "p1", ...context });
  let replies = 0;
  const reply = (content, more) => ask({ replyId: String(replies++), content, ...more });
  const run = async (command, result, more) => {
    const { ticket } = await ask({ replyId: String(replies++), tool: "bash", arguments: { command }, ...more });
    return kindOf((await ask({ ticket, result })).note);
  };
  return { box, ask, reply, run };
}

describe("a leak", () => {
  test.each([
    ["alone", SHELL, {}, "rewritten"],
    ["after prose", `Now.\n\n${SHELL}`, {}, "blocked"],
    ["after prose that only reads", `Now.\n\n${READ}`, {}, "rewritten"],
    ["after prose that reads and does more", `Now.\n\n${READ}\n${SHELL}`, {}, "blocked"],
    ["in mid-sentence that only reads", `It looks like ${READ}`, {}, "blocked"],
    ["that is bare JSON", BARE, {}, "blocked"],
    ["after prose, trusted", `Now.\n\n${SHELL}`, { config: { trustTextCalls: true } }, "rewritten"],
    [
      "that is bare JSON, trusted for its model",
      BARE,
      { config: { profiles: [{ match: ["qwen"], trustTextCalls: true }] } },
      "rewritten",
    ],
    [
      "that is bare JSON, trusted for another",
      BARE,
      { config: { profiles: [{ match: ["glm"], trustTextCalls: true }] } },
      "blocked",
    ],
    ["in mid-sentence, trusted", `It looks like ${SHELL}`, { config: { trustTextCalls: true } }, "blocked"],
    [
      "that the user wrote, trusted",
      SHELL,
      { history: [`Explain ${SHELL}`], config: { trustTextCalls: true } },
      "passed",
    ],
    ["where a part of the history is hidden", SHELL, { hasHiddenHistory: true }, "blocked"],
    ["where no tool may be called", SHELL, { allowedTools: [] }, "passed"],
    ["where only another may", SHELL, { allowedTools: ["read"] }, "passed"],
    ["where this one may", SHELL, { allowedTools: ["bash"] }, "rewritten"],
    ["of two calls, where one is allowed", `${READ}\n${SHELL}`, { singleCall: true }, "passed"],
    ["in structured output", BARE, { structuredOutput: true }, "passed"],
    [
      "in a grammar that the response's model does not write",
      SHELL,
      { model: "default", servedModel: "kimi-k2" },
      "blocked",
    ],
    ["in the grammar of the request's model", SHELL, { servedModel: "kimi-k2" }, "rewritten"],
    ["in block mode", SHELL, { config: { mode: "block" } }, "blocked"],
    ["in observe mode", SHELL, { config: { mode: "observe" } }, "passed"],
  ])("%s", async (_name, content, more, action) => {
    expect((await start().reply(content, more)).action).toBe(action);
  });

  test.each([
    ["the very next reply", {}, "rewritten"],
    ["a reply to a new user message", { promptId: "p2" }, "blocked"],
    ["another agent's reply", { agent: "child" }, "blocked"],
  ])("that was asked about and comes again in %s", async (_name, more, action) => {
    const { reply } = start();
    await reply(`Now.\n\n${SHELL}`);
    expect((await reply(BARE, more)).action).toBe(action);
  });

  test("that runs is told to the person, and not to the model", async () => {
    const { ask, reply } = start();
    const [call] = (await reply(SHELL)).calls;
    expect([call.note, call.notice]).toEqual([undefined, expect.stringContaining("came as text")]);
    expect((await ask({ ticket: call.ticket, result: "ok" })).note).toBeUndefined();
  });

  test("that keeps drawing questions has the person told once what to set", async () => {
    const { reply } = start();
    const notices = [];
    for (const _ of [1, 2, 3, 4]) {
      notices.push((await reply(`Now.\n\n${SHELL}`)).notice);
      await reply(SHELL);
    }
    expect(notices.map((notice) => notice.includes("trustTextCalls"))).toEqual([false, false, true, false]);
  });
});

describe("a stall", () => {
  test.each([
    ["", {}, "blocked", "nudged"],
    ["", { host: "claude-code" }, "passed", "passed"],
    ["Next:", { host: "claude-code" }, "blocked", "nudged"],
    ["", { config: { mode: "rewrite" } }, "passed", "passed"],
    ["", { config: { disabledRules: ["stall"] } }, "passed"],
    ["", { tools: [] }, "passed"],
    ["", { allowedTools: [] }, "passed"],
    ["", { structuredOutput: true }, "passed"],
  ])("%j with %j is %s", async (content, more, action, recorded) => {
    const { box, reply } = start();
    expect((await reply(content, more)).action).toBe(action);
    expect(box.events().map((event) => event.action)).toEqual(recorded ? [recorded] : []);
  });

  test("gets a new chance once the turn has ended, or the user has written", async () => {
    const { reply } = start();
    const actions = [];
    for (const promptId of ["p1", "p1", "p1", "p2"]) actions.push((await reply("", { promptId })).action);
    expect(actions).toEqual(["blocked", "passed", "blocked", "blocked"]);
  });
});

describe("a loop", () => {
  async function notedAt(steps, context) {
    const { run } = start(context);
    const noted = [];
    for (const [at, step] of steps.entries()) if (await run(...step)) noted.push(at + 1);
    return noted;
  }
  const cycle = (length, times) => Array.from({ length: length * times }, (_, at) => [`c${at % length}`, "same"]);

  test.each([
    ["of one call is noted at each doubling", cycle(1, 13), [3, 6, 12]],
    ["of eight", cycle(8, 3), [24]],
    ["of nine is none", cycle(9, 3), []],
    [
      "with an edit before each run of the tests is none",
      [1, 2, 3].flatMap((n) => [
        [`edit ${n}`, "ok"],
        ["test", "failed"],
      ]),
      [],
    ],
    [
      "differs only in time",
      [1, 2, 3].map((n) => ["test", `Chunk ID: a${n}\nWall time: 0.${n} seconds\n1 failed in 0.${n}s`]),
      [3],
    ],
    ["differs in a count", [1, 2, 3].map((n) => ["test", `${n} failed in 0.1s`]), []],
    ["that the user asks for each time is none", [1, 2, 3].map((n) => ["test", "same", { promptId: `p${n}` }]), []],
    ["of three agents is none", [1, 2, 3].map((n) => ["test", "same", { agent: `a${n}` }]), []],
  ])("%s", async (_name, steps, noted) => {
    expect(await notedAt(steps)).toEqual(noted);
  });

  test.each([{ mode: "rewrite" }, { disabledRules: ["loop"] }, { ignoreTools: ["bash"] }])(
    "draws no note with %j",
    async (config) => {
      expect(await notedAt(cycle(1, 3), { config })).toEqual([]);
    },
  );

  test("of a tool that waits is none", async () => {
    const polling = Array(3).fill(["", "running", { tool: "write_stdin", tools: [{ name: "write_stdin" }] }]);
    expect(await notedAt(polling, { host: "codex" })).toEqual([]);
  });
});

test("a cut-off reply's call with no text runs only if its tool has no fields", async () => {
  const { ask } = start();
  const actionOn = async (tool) => (await ask({ tool, arguments: "", cutOff: true })).action;
  expect([await actionOn("bash"), await actionOn("ping")]).toEqual(["blocked", "passed"]);
});

test("a plugin's own failure is recorded, and so is the provider", async () => {
  const { box, ask, run } = start({ provider: "router", servedBy: "Some Cloud" });
  await ask({ failedStep: "read", errorName: "TypeError" });
  await run("ls", "");
  expect(box.events()).toMatchObject([{ event: "error", step: "read", name: "TypeError" }]);
  expect(box.telemetry()).toMatchObject([{ provider: "Some Cloud" }]);
});

test.each([
  ["by default", {}, true],
  ["unless notes are off", { repairNotes: false }, false],
  ["unless notes are off for its model", { profiles: [{ match: ["qwen"], repairNotes: false }] }, false],
  ["if notes are off only for another model", { profiles: [{ match: ["glm"], repairNotes: false }] }, true],
  ["if notes are on for its model", { repairNotes: false, profiles: [{ match: ["qwen"], repairNotes: true }] }, true],
])("a repaired call gets a note %s", async (_name, config, isNoted) => {
  const { ask } = start({ config });
  const { action, ticket } = await ask({ replyId: "1", tool: "read", arguments: "{'path': 'a'}" });
  expect(action).toBe("rewritten");
  expect((await ask({ ticket, result: "text" })).note !== undefined).toBe(isNoted);
});

test("the note for a call's failure is made without Node's modules, which an edge runtime lacks", async () => {
  const spy = vi.spyOn(process, "getBuiltinModule").mockReturnValue(undefined);
  onTestFinished(() => spy.mockRestore());
  const session = new Session({ validatorsFor: compileOnce, store: new MemoryStore((key) => key) });
  const turn = newTurn({
    settings: mergeSettings({ mode: "assist" }),
    tools: { offered: TOOLS },
    delivery: { ...FULL_DELIVERY, reportsResults: false },
  });
  expect(await session.beforeCall({ tool: "ping", arguments: '{"host":"a"}' }, turn)).toMatchObject({
    action: "passed",
    failureNote: expect.stringContaining("host"),
  });
});
