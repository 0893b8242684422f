// What is particular to the proxy. The shared suites run its three routes through the faults, names and leaks.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { BINARY, listFiles, read, write } from "../support/sandbox.ts";
import { DSML } from "./support/grammars.ts";
import { createHostSandbox, DIALECTS, runClaudeCode, runCodex, runQwen } from "./support/hosts.ts";
import { NOTES } from "./support/notes.ts";
import { startScriptedModel } from "./support/scripted-model.ts";
import { anthropicMessages } from "./support/wire/anthropic-messages.ts";
import { openAiChat } from "./support/wire/openai-chat.ts";
import { openAiResponses } from "./support/wire/openai-responses.ts";
import { Pause } from "./support/wire/reply.ts";

const IDLE_MS = 5000;
/** Claude Code takes no limit below ten seconds. */
const HELD_MS = 15_000;

const HOSTS = [
  { name: "codex", run: runCodex, wire: openAiResponses, impatient: { provider: { stream_idle_timeout_ms: IDLE_MS } } },
  { name: "qwen", run: runQwen, wire: openAiChat, impatient: { env: { QWEN_STREAM_IDLE_TIMEOUT_MS: `${IDLE_MS}` } } },
  {
    name: "claude-code",
    run: runClaudeCode,
    wire: anthropicMessages,
    impatient: {
      env: { CLAUDE_STREAM_IDLE_TIMEOUT_MS: `${IDLE_MS}`, CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: `${IDLE_MS}` },
    },
  },
];

const call = (id, name, value) => ({ id, name, arguments: JSON.stringify(value) });

describe.each(HOSTS)("$name", ({ name, run, wire, impatient }) => {
  const { bash, shell } = DIALECTS[name];

  test("a task goes through a slow call, a repair, cut-off calls, a leak and a stall, and the host sees only its own tools", async () => {
    const sandbox = createHostSandbox();
    // The proxy holds this call for longer than the host's idle limit.
    const slow = { ...call("slow", bash, shell(`echo ${"x".repeat(100)} > slow.txt`)), pieceSize: 3 };
    const events = [...wire.events({ serial: 99, model: DSML.model, text: [], reasoning: [], calls: [slow] })];
    const pause = new Pause(HELD_MS / events.length);
    const touch = (id) => shell(`touch ${id}.txt`);
    const cut = (id) => ({ id, name: bash, arguments: JSON.stringify(shell(`touch ${id}.txt;&`)).split(";&")[0] });
    const turns = [
      { events: events.flatMap((event) => [event, pause]) },
      [call("repaired", bash, { arguments: touch("repaired") })],
      { calls: [call("beside", bash, touch("beside")), cut("limit")], cutOff: true },
      [cut("plain")],
      { text: DSML.print(bash, touch("leaked")), pieceSize: 5 },
      { text: "Now the last file:" },
      [call("whole", bash, touch("whole"))],
    ];
    const { requests, calls, replyTo } = await run(sandbox, { turns, model: DSML.model, proxy: [], ...impatient });

    const made = listFiles(sandbox.workspace).filter((file) => file.endsWith(".txt"));
    expect(made.sort()).toEqual(["leaked.txt", "repaired.txt", "slow.txt", "whole.txt"]);
    expect(read(join(sandbox.workspace, "slow.txt"))).toBe(`${"x".repeat(100)}\n`);
    expect([calls.map((each) => each.name), requests.length]).toEqual([Array(4).fill(bash), 8]);
    for (const id of ["limit", "plain"]) expect(replyTo(id)).toMatch(/\[tool-repair\].*cut off/);
    // The provider's prompt cache holds if each of the host's histories begins with the one before, notes and all.
    const [before, last] = [5, 7].map((at) => requests[at].history.filter(({ kind }) => kind !== "heard"));
    expect(last.slice(0, before.length)).toEqual(before);
    expect(replyTo("repaired")).toContain("[tool-repair]");
  });
});

test("Codex: a patch that is leaked, sent to a function or wrapped in JSON becomes a call of its free-form tool", async () => {
  const sandbox = createHostSandbox();
  const patch = (name) => `*** Begin Patch\n*** Add File: ${name}.txt\n+text\n*** End Patch`;
  const input = JSON.stringify({ command: ["apply_patch", patch("wrapped")] });
  const item = { type: "custom_tool_call", id: "ctc_1", call_id: "wrapped", name: "apply_patch", input };
  const turns = [
    { text: DSML.print("apply_patch", { input: patch("leaked") }) },
    [call("function", "apply_patch", { patch: patch("function") })],
    {
      events: [
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response: { id: "resp_wrapped", status: "completed", output: [item] } },
      ],
    },
  ];
  const { requests } = await runCodex(sandbox, { turns, model: "gpt-5.5", proxy: [] });
  expect(requests[0].tools).toContainEqual(expect.objectContaining({ type: "custom", name: "apply_patch" }));
  for (const name of ["leaked", "function", "wrapped"])
    expect(read(join(sandbox.workspace, `${name}.txt`))).toBe("text\n");
});

test("Codex: a call that llama.cpp streams with no id and no index runs once", async () => {
  const sandbox = createHostSandbox();
  const recorded = read(join(import.meta.dirname, "../entries/proxy/llama-server/parser-on-responses.sse"));
  const inEvent = (input) => JSON.stringify(input).slice(1, -1);
  const events = recorded
    .replaceAll("read_file", "exec_command")
    .replaceAll(inEvent('{"path": "notes.txt", "limit": 5}'), inEvent('{"cmd": "echo x >> count.txt"}'));
  await runCodex(sandbox, { turns: [{ events: [events] }], model: "gpt-5.5", proxy: [] });
  expect(read(join(sandbox.workspace, "count.txt"))).toBe("x\n");
});

test("Qwen Code: a call inside `tool_call` is checked against the schema that `tool_search` gave", async () => {
  const sandbox = createHostSandbox();
  const record = DIALECTS.qwen.mcp;
  const wrapped = (id, name, value) => call(id, "tool_call", { name, arguments: value });
  const turns = [
    [wrapped("unsearched", record, { label: "unsearched" }), call("direct", record, { label: "direct" })],
    [call("search", "tool_search", { query: `select:${record}` })],
    [
      wrapped("inner", record, { label: "inner", tags: "a", limit: null }),
      wrapped("quoted", record, '{"label":"quoted","limit":null}'),
      wrapped("name", "mcp__demo__Record", { label: "name" }),
      call("bare", record, { label: "bare", limit: null }),
      wrapped("listed", "run_shell_command", DIALECTS.qwen.shell("echo unwrapped")),
    ],
    [wrapped("stopped", record, { label: "stopped", limit: "many" })],
  ];
  const { mcpCalls, replyTo, calls, requests } = await runQwen(sandbox, { turns, proxy: [] });

  expect(requests.at(-1).offered.map(({ name }) => name)).not.toContain(record);
  const plain = (...labels) => labels.map((label) => ({ label }));
  expect(mcpCalls).toEqual([
    ...plain("unsearched", "direct"),
    { label: "inner", tags: ["a"] },
    ...plain("quoted", "name", "bare"),
  ]);
  expect(replyTo("listed")).toContain("Output: unwrapped");
  expect(replyTo("stopped")).toMatch(NOTES.blocked);
  expect(replyTo("stopped")).toMatch(/mcp__demo__record.*limit/);
  expect(calls.at(-1)).toMatchObject(turns[3][0]);
  expect(sandbox.telemetry().slice(0, 4)).toMatchObject(
    [record, record, "tool_search", record].map((tool, at) => ({
      host: "qwen",
      tool,
      action: at < 3 ? "passed" : "rewritten",
    })),
  );
});

test("Codex: its built-in provider falls back from a WebSocket, and a tool gets its namespace back", async () => {
  const sandbox = createHostSandbox();
  const item = (name) => ({ type: "function_call", call_id: name, name, arguments: `{"label":"${name}","tags":"a"}` });
  const names = ["mcp__demo__record", "record"];
  const events = [
    ...names.map((name, index) => ({ type: "response.output_item.done", output_index: index, item: item(name) })),
    { type: "response.completed", response: { id: "r" } },
  ];
  const script = { turns: [{ events }], config: { model_provider: "openai" }, env: { CODEX_API_KEY: "dummy" } };
  const { mcpCalls } = await runCodex(sandbox, { ...script, proxy: [] });
  expect(mcpCalls).toEqual(names.map((label) => ({ label, tags: ["a"] })));
});

test("Codex: its provider for Ollama is pointed at the proxy too", async () => {
  const turns = [[call("ollama", "exec_command", { command: "echo ran-$((6*7))", login: false })]];
  const { replyTo } = await runCodex(createHostSandbox(), { turns, config: { model_provider: "ollama" }, proxy: [] });
  expect(replyTo("ollama")).toContain("ran-42");
});

test("Claude Code: the proxy overrules a URL in its settings, stands in for its plugin, and knows deferred tools", async () => {
  const sandbox = createHostSandbox();
  const unused = await startScriptedModel({ turns: [] });
  onTestFinished(unused.stop);
  write(join(sandbox.home, ".claude/settings.json"), { env: { ANTHROPIC_BASE_URL: unused.url } });
  await sandbox.cli(["install", "claude-code"]);
  const { mcp } = DIALECTS["claude-code"];
  const turns = [
    [call("deferred", mcp, { label: "deferred" })],
    [call("search", "ToolSearch", { query: `select:${mcp}` })],
    [call("found", mcp, { label: "found", tags: "a" })],
  ];
  const { mcpCalls } = await runClaudeCode(sandbox, { turns, env: { ENABLE_TOOL_SEARCH: "true" }, proxy: [] });
  expect([mcpCalls, unused.requests]).toEqual([[{ label: "deferred" }, { label: "found", tags: ["a"] }], []]);
  expect(sandbox.telemetry().map(({ status }) => status)).toEqual(["unchecked", "valid", "repaired"]);
});

test.each(HOSTS.slice(0, 2))("$name: `check` as its hook records its calls under its name", async ({ name, run }) => {
  const sandbox = createHostSandbox();
  const { bash, shell, mcp } = DIALECTS[name];
  const handlers = [{ matcher: "*", hooks: [{ type: "command", command: `${BINARY} check` }] }];
  const hooks = { PreToolUse: handlers, PostToolUse: handlers };
  write(join(sandbox.home, ".codex/hooks.json"), { hooks });
  const turns = [[call("shell", bash, shell("touch ran.txt"))], [call("mcp", mcp, { label: "a" })]];
  const { mcpCalls } = await run(sandbox, { turns, settings: { hooks }, args: ["--dangerously-bypass-hook-trust"] });
  expect([existsSync(join(sandbox.workspace, "ran.txt")), mcpCalls]).toEqual([true, [{ label: "a" }]]);
  expect(sandbox.telemetry()).toMatchObject(
    ["shell", "mcp"].map((callId) => ({ host: name, callId, action: "passed" })),
  );
});
