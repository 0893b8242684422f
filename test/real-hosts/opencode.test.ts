// What is particular to OpenCode and its fork Kilo. The shared suites cover the rest.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readLines, write } from "../support/sandbox.ts";
import { call, oneATurn } from "./support/faults.ts";
import { kilo } from "./support/hosts/kilo.ts";
import { openCode } from "./support/hosts/opencode.ts";
import { createHostSandbox, play } from "./support/launch.ts";
import { chatChunk } from "./support/scripted-model.ts";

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

const resumed = (launcher) => ({
  ...launcher,
  launch(...given) {
    const launch = launcher.launch(...given);
    return { ...launch, command: [...launch.command, "--continue"] };
  },
});

test("bare OpenCode runs the odd streams", async () => {
  expect(oddCallsIn(await play(openCode, createHostSandbox(), { turns: oddTurns(["t"]) }))).toEqual(ODD_CALLS);
});

describe.each([openCode, kilo])("$name, with the plugin in both scopes", (launcher) => {
  let sandbox, run, later, toasts;

  beforeAll(async () => {
    sandbox = await installed(launcher.name, "user", "project");
    const toastLog = join(sandbox.root, "toasts.jsonl");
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
      ...oddTurns(["t"]),
      ...oddTurns("t"),
      { events: [piece(0, "object", { label: "object" }), FINISH] },
      { events: [piece(0, "one", '{"label":"index 1"}'), piece(0, "two", '{"label":"index 2"}'), FINISH] },
      ...oneATurn([
        call("extra", RECORD, { label: "extra", colour: "red" }),
        call("reused", "write", { filePath: absent }),
        call("reused", "read", { filePath: absent }),
        call("unknown", "fetch_weather", {}),
        call("blocked", RECORD, { label: "blocked", limit: "2k" }),
      ]),
    ];
    run = await play(launcher, sandbox, { turns });
    later = await play(resumed(launcher), sandbox, { turns: [] });
    toasts = readLines(toastLog);
  });

  test("the odd streams run, and are repaired", () => {
    expect(oddCallsIn(run)).toEqual([...ODD_CALLS, ...ODD_CALLS]);
  });

  test("arguments sent as an object run, and so do two calls under one index", () => {
    for (const label of ["object", "index 1", "index 2"]) expect(run.mcpCalls).toContainEqual({ label });
  });

  test("an MCP call is not held to the `additionalProperties` that the host adds", () => {
    expect(run.mcpCalls).toContainEqual({ label: "extra", colour: "red" });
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
    expect([heard.length, new Set(heard).size]).toEqual([5, 1]);
  });

  test("a repair and a block each show a toast", () => {
    const toast = (variant, field) => expect.objectContaining({ variant, message: expect.stringContaining(field) });
    expect(toasts).toEqual(expect.arrayContaining([toast("info", RECORD), toast("warning", "limit")]));
  });

  test("a call is recorded once, under this host's name", () => {
    const records = sandbox.telemetry().filter(({ callId }) => callId === "blocked");
    expect(records).toMatchObject([{ host: launcher.name, model: "deepseek-v4", action: "blocked" }]);
  });
});

test("a provider that speaks OpenAI Responses is read too", async () => {
  const sandbox = await installed("opencode", "user");
  const leak = `<tool_call>\n{"name": "${RECORD}", "arguments": {"label": "leaked"}}\n</tool_call>`;
  const turns = [
    [call("name", `functions.${RECORD}`, "{'label': 'renamed'}", { pieceSize: 4 })],
    { text: `Now.\n${leak}`, pieceSize: 5 },
    { calls: [call("cut", RECORD, '{"label": "ha')], cutOff: true },
    { text: leak.replace(RECORD, "fetch_weather") },
  ];
  const run = await play(openCode, sandbox, { turns, sdk: "@ai-sdk/openai", model: "qwen3-32b" });
  expect(run.mcpCalls).toEqual([{ label: "renamed" }, { label: "leaked" }]);
  expect(run.said).not.toContain(RECORD);
  expect(run.replyTo("cut")).toMatch(/\[tool-repair\].*cut off/);
  expect(run.replyTo(run.calls.at(-1).id)).toMatch(/\[tool-repair\].*fetch_weather/s);
});

test("where a provider bypasses the global fetch, parsed calls are still repaired and blocked", async () => {
  const sandbox = await installed("opencode", "user");
  write(
    join(sandbox.workspace, ".opencode/plugins/bypass.js"),
    "export const Bypass = async () => ({ async config({ provider }) { provider.scripted.options.fetch = Bun.fetch; } });",
  );
  const file = write(join(sandbox.workspace, "a.txt"), "text of a\n");
  const turns = oneATurn([
    call("alias", "read", { path: file }),
    call("type", "read", { filePath: file, limit: "2k" }),
  ]);
  const run = await play(openCode, sandbox, { turns });
  expect(run.requests[0].headers).toHaveProperty("x-tool-repair-session");
  expect(run.replyTo("alias")).toContain("text of a");
  expect(run.replyTo("type")).toContain("[tool-repair]");
});
