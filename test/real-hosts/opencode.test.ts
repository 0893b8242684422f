// What is particular to both versions of OpenCode, and to its fork Kilo. The shared suites cover the rest.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { read, readLines, write } from "../support/sandbox.ts";
import { conversation } from "./support/conversation.ts";
import { call, oneATurn } from "./support/faults.ts";
import { kilo } from "./support/hosts/kilo.ts";
import { openCode } from "./support/hosts/opencode.ts";
import { openCode2 } from "./support/hosts/opencode-2.ts";
import { createHostSandbox, play } from "./support/launch.ts";
import { NOTES, OURS } from "./support/notes.ts";
import { chatChunk, SUBAGENT_PROMPT } from "./support/scripted-model.ts";

const RECORD = "demo_record";

const piece = (index, id, text, finish = null) =>
  chatChunk(
    { tool_calls: [{ index, id, type: "function", function: { name: id && RECORD, arguments: text } }] },
    finish,
  );
const FINISH = chatChunk({}, "tool_calls");

/** Streams that the bare host runs. Each takes its call's arguments, and an id. */
const ODD_STREAMS = {
  "a finish on every piece": (text, id) => [
    piece(0, id, text.slice(0, 5), "tool_calls"),
    piece(0, undefined, text.slice(5), "tool_calls"),
  ],
  "a finish after each call": (text, id) => [piece(0, `${id}_0`, '{"label":"-"}'), FINISH, piece(1, id, text), FINISH],
  "a new id on each piece": (text, id) => [piece(0, id, text.slice(0, 5)), piece(0, `${id}_1`, text.slice(5)), FINISH],
  "a trailing {}": (text, id) => [piece(0, id, text), piece(0, undefined, "{}"), FINISH],
};

const oddTurns = (tags) =>
  Object.entries(ODD_STREAMS).map(([label, events], at) => ({
    events: events(JSON.stringify({ label, tags }), `odd_${at}_${typeof tags}`),
  }));
const ODD_CALLS = Object.keys(ODD_STREAMS).map((label) => ({ label, tags: ["t"] }));
const oddCallsIn = (run) => run.mcpCalls.filter(({ label }) => label in ODD_STREAMS);

const resultsOf = (request, id) =>
  request.history.filter((entry) => entry.kind === "result" && entry.id === id).map(({ text }) => text);

async function installed(host, ...scopes) {
  const sandbox = createHostSandbox();
  for (const scope of scopes) expect((await sandbox.cli(["install", host, "--scope", scope])).status).toBe(0);
  const addPlugin = (name, source) => write(join(sandbox.home, ".config", host, "plugins", name), source);
  return { ...sandbox, addPlugin };
}

const NUDGE = new RegExp(`^${NOTES.nudge.source}`);

test("bare OpenCode runs the odd streams", async () => {
  expect(oddCallsIn(await play(openCode, createHostSandbox(), { turns: oddTurns(["t"]) }))).toEqual(ODD_CALLS);
});

describe.each([
  ["OpenCode 1", openCode],
  ["Kilo", kilo],
  ["OpenCode 2", openCode2],
])("%s, with the plugin in both scopes", (_title, launcher) => {
  const { path, agent, agentExtras } = launcher.dialect;
  const hasToasts = launcher !== openCode2;
  // Version 2 fails on content after a finish reason.
  const odd = (list) => list.slice(launcher === openCode2 ? 2 : 0);
  let sandbox, run, later, toasts;

  beforeAll(async () => {
    sandbox = await installed(launcher.name, "user", "project");
    const toastLog = join(sandbox.root, "toasts.jsonl");
    if (hasToasts)
      sandbox.addPlugin(
        "toasts.js",
        `import { appendFileSync } from "node:fs";
      export const Toasts = async () => ({
        async event({ event: { type, properties } }) {
          if (type === "tui.toast.show") appendFileSync(${JSON.stringify(toastLog)}, JSON.stringify(properties) + "\\n");
        },
      });`,
      );
    const absent = join(sandbox.workspace, "absent.txt");
    const turns = [
      ...odd(oddTurns(["t"])),
      ...odd(oddTurns("t")),
      { events: [piece(0, "object", { label: "object" }), FINISH] },
      { events: [piece(0, "one", '{"label":"index 1"}'), piece(0, "two", '{"label":"index 2"}'), FINISH] },
      ...oneATurn([
        call("extra", RECORD, { label: "extra", colour: "red" }),
        call("reused", "write", { [path]: absent }),
        call("reused", "read", { [path]: absent }),
        call("unknown", "fetch_weather", {}),
        call("blocked", RECORD, { label: "blocked", limit: "2k" }),
      ]),
      { reasoning: "I should explore." },
      [call("explore", agent, { description: "d", prompt: SUBAGENT_PROMPT, [Object.keys(agentExtras)[0]]: "explore" })],
    ];
    run = await play(launcher, sandbox, { turns, subagent: [{}] });
    later = await play(launcher, sandbox, { turns: [], flags: ["--continue"] });
    toasts = readLines(toastLog);
  });

  test("the odd streams run, and are repaired", () => {
    expect(oddCallsIn(run)).toEqual([...odd(ODD_CALLS), ...odd(ODD_CALLS)]);
  });

  test("arguments sent as an object run, and so do two calls under one index", () => {
    for (const label of ["object", "index 1", "index 2"]) expect(run.mcpCalls).toContainEqual({ label });
  });

  test("an MCP call is not held to the `additionalProperties` that the host adds", () => {
    // Version 2 itself drops the field.
    expect(run.mcpCalls).toContainEqual({ label: "extra", ...(launcher !== openCode2 && { colour: "red" }) });
    expect(run.replyTo("extra")).toBe("recorded");
  });

  test("guidance joins a failed call's error, and not that of a later call with its id", () => {
    const [faulty, valid] = resultsOf(run.requests.at(-1), "reused");
    expect(faulty).toMatch(/.\n\n\[tool-repair\][\s\S]*content/);
    expect(valid).toMatch(/not found/);
    expect(valid).not.toContain("[tool-repair]");
    for (const id of ["unknown", "blocked"]) expect(run.replyTo(id).split("[tool-repair]"), id).toHaveLength(2);
  });

  test("the guidance is the same in every later request, also once the session is resumed", () => {
    const heard = [...run.requests, ...later.requests].flatMap((request) => resultsOf(request, "reused").slice(0, 1));
    expect([heard.length, new Set(heard).size]).toEqual([7, 1]);
  });

  test("a nudge is one line after the reply as it came, also once the session is resumed", () => {
    for (const { messages, history } of [run.requests.at(-1), later.requests[0]]) {
      const at = messages.findIndex(({ reasoning_content }) => reasoning_content === "I should explore.");
      expect(messages[at]).toEqual({
        role: "assistant",
        content: "(no reply)",
        reasoning_content: "I should explore.",
      });
      expect(messages[at + 1].role).toBe("user");
      expect(history.filter(({ text }) => NUDGE.test(text))).toMatchObject([{ kind: "heard" }]);
      expect(JSON.stringify(messages.slice(1))).not.toContain("sent the reply back");
    }
  });

  test("so it is in a child agent that is denied every tool but a few", () => {
    const requests = run.requests.filter(({ script }) => script === "subagent");
    expect(requests).toHaveLength(2);
    expect(conversation(requests).lastReply).toMatch(NUDGE);
  });

  test("the person is told of the nudge, and the model is sent no notice", () => {
    expect(run.stderr).toMatch(NOTES.nudge);
    expect(later.heard).not.toMatch(/tool-repair (?:stopped|repaired|asked)|shown a notice/);
  });

  test.runIf(hasToasts)("a repair and a block each show a toast, and a line in `run`", () => {
    expect(run.stderr).toMatch(/^tool-repair stopped .*limit/m);
    const toast = (variant, field) => expect.objectContaining({ variant, message: expect.stringContaining(field) });
    expect(toasts).toEqual(expect.arrayContaining([toast("info", RECORD), toast("warning", "limit")]));
  });

  test("a call is recorded once, under this host's name", () => {
    const records = sandbox.telemetry().filter(({ callId }) => callId === "blocked");
    expect(records).toMatchObject([
      { host: launcher.name, model: "deepseek-v4", provider: "scripted", action: "blocked" },
    ]);
  });
});

test.each([
  [1, openCode],
  [2, openCode2],
])("OpenCode %i: a provider that speaks OpenAI Responses is read too", async (_version, launcher) => {
  const sandbox = await installed("opencode", "user");
  const leak = `<tool_call>\n{"name": "${RECORD}", "arguments": {"label": "leaked"}}\n</tool_call>`;
  const turns = [
    [call("name", `functions.${RECORD}`, "{'label': 'renamed'}", { pieceSize: 4 })],
    { text: leak, pieceSize: 5 },
    { calls: [call("cut", RECORD, '{"label": "ha')], cutOff: true },
    { text: leak.replace(RECORD, "fetch_weather") },
  ];
  const run = await play(launcher, sandbox, { turns, sdk: "@ai-sdk/openai", model: "qwen3-32b" });
  expect(run.mcpCalls).toEqual([{ label: "renamed" }, { label: "leaked" }]);
  expect(run.said).not.toContain(RECORD);
  expect(run.replyTo("cut")).toMatch(/\[tool-repair\].*cut off/);
  expect(run.lastReply).toMatch(/^\[tool-repair\].*fetch_weather/s);
  expect(run.calls.at(-1).id).toBe("cut");
});

test("where a provider bypasses the global fetch, parsed calls are checked, and their results followed", async () => {
  const sandbox = await installed("opencode", "user");
  write(
    join(sandbox.workspace, ".opencode/plugins/bypass.js"),
    "export const Bypass = async () => ({ async config({ provider }) { provider.scripted.options.fetch = Bun.fetch; } });",
  );
  const file = write(join(sandbox.workspace, "a.txt"), "text of a\n  one\n  two\n");
  const turns = oneATurn([
    call("alias", "read", { path: file }),
    call("type", "read", { filePath: file, limit: "2k" }),
    call("edit", "edit", { filePath: file, oldString: "one\ntwo", newString: "one\nthree" }),
    ...[1, 2, 3].map((time) => call(`loop_${time}`, RECORD, { label: "again" })),
  ]);
  const run = await play(openCode, sandbox, { turns });
  expect(run.requests[0].headers).toHaveProperty("x-tool-repair-session");
  expect(run.replyTo("alias")).toContain("text of a");
  expect(JSON.parse(run.calls[0].arguments)).toEqual({ filePath: file });
  expect(run.replyTo("type")).toContain(OURS);
  expect(read(file)).toBe("text of a\n  one\n  three\n");
  expect(run.replyTo("loop_3")).toMatch(NOTES.loop);
});

test("OpenCode 2 checks the calls that a script makes, and leaves their results to the script", async () => {
  const sandbox = await installed("opencode", "user");
  const script = (id, input) => [
    call(id, "execute", { code: `return "got " + await tools.demo.record(${JSON.stringify(input)}) + "."` }),
  ];
  const mistyped = { label: "mistyped", limit: "2k" };
  const turns = [
    script("valid", { label: "valid" }),
    script("link", { label: "link", file_path: "/x/[f.md](http://f.md)" }),
    script("blocked", mistyped),
    script("again", mistyped),
    [call("polling", "execute", { code: 'for (const _ of [1, 2, 3]) await tools.demo.record({ label: "poll" })' })],
  ];
  const run = await play(openCode2, sandbox, { turns, codeMode: true });
  expect(run.mcpCalls.slice(0, 3)).toEqual([
    { label: "valid" },
    { label: "link", file_path: "/x/f.md" },
    { label: "poll" },
  ]);
  expect(run.replyTo("valid")).toBe("got recorded.");
  expect(run.replyTo("link")).toMatch(/^got recorded\.\s+\[tool-repair\]/);
  expect(run.replyTo("blocked")).toMatch(NOTES.blocked);
  expect(run.replyTo("again")).toMatch(/^Invalid arguments/);
  expect(run.replyTo("again")).toMatch(NOTES.failed);
  expect(run.replyTo("polling")).not.toContain(OURS);
});

test("one install serves version 1 and, after an upgrade, version 2, each with its own tools", async () => {
  const sandbox = await installed("opencode", "user");
  const file = write(join(sandbox.workspace, "a.txt"), "text of a\n");
  const turns = [[call("read", "read", { file_path: file })]];
  const runs = [await play(openCode, sandbox, { turns }), await play(openCode2, sandbox, { turns })];
  expect(runs.map(({ calls }) => JSON.parse(calls[0].arguments))).toEqual([{ filePath: file }, { path: file }]);
  expect(sandbox.telemetry()).toMatchObject(Array(2).fill({ host: "opencode", action: "rewritten" }));
});

/** Stops the turn, as the user would, just as the call that carries a nudge is about to run. */
const INTERRUPTER = `const never = () => new Promise(() => {});
export default {
  id: "interrupter",
  server: async ({ client }) => ({
    "tool.execute.before": ({ sessionID: id }) => never(client.session.abort({ path: { id } })),
  }),
  setup: ({ tool, session }) => void tool.hook("execute.before", ({ sessionID }) => never(session.interrupt({ sessionID }))),
};`;

test.each([
  [1, openCode],
  [2, openCode2],
])("OpenCode %i: a nudge that the user interrupts never reaches the model", async (_version, launcher) => {
  const sandbox = await installed("opencode", "project");
  sandbox.addPlugin("interrupter.js", INTERRUPTER);
  const run = await play(launcher, sandbox, { turns: [{ text: "Now this:" }], servers: {}, mayFail: true });
  const later = await play(launcher, sandbox, { turns: [], servers: {}, flags: ["--continue"] });
  expect([run.requests.length, sandbox.events()[0].action]).toEqual([1, "nudged"]);
  expect([later.said, later.calls]).toEqual(["Now this:", []]);
  expect(later.heard).not.toContain(OURS);
});
