// What is particular to DeepSeek Harness. The suites that all hosts share have the rest.
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { listFiles, parseLines, read, write } from "../support/sandbox.ts";
import { call, oneATurn } from "./support/faults.ts";
import { addCodexShim, createHostSandbox, HOST_MODULES, runDsh } from "./support/hosts.ts";
import { chatChunk } from "./support/scripted-model.ts";

const RECORD = "mcp__demo__record";
const CUT_OFF = '{"file_path":"half.txt","content":"the first ha';
const LEAK = [
  "<｜DSML｜function_calls>",
  '<｜DSML｜invoke name="write">',
  '<｜DSML｜parameter name="file_path" string="true">leaked.txt</｜DSML｜parameter>',
  '<｜DSML｜parameter name="content" string="true">x</｜DSML｜parameter>',
  "</｜DSML｜invoke>",
  "</｜DSML｜function_calls>",
].join("\n");

async function installed(options) {
  const sandbox = createHostSandbox(options);
  expect(await sandbox.cli(["install", "dsh"])).toMatchObject({ status: 0, stderr: "" });
  return sandbox;
}

async function loggedEvents(sandbox) {
  const folder = join(sandbox.home, ".dsh/sessions");
  const log = listFiles(folder).find((name) => name.endsWith(".zstd"));
  return parseLines(Bun.zstdDecompressSync(await Bun.file(join(folder, log)).bytes()).toString());
}

describe.each(["deepseek", "pi-ai"])("the plugin on the %s adapter", (adapter) => {
  let sandbox, run;

  beforeAll(async () => {
    sandbox = await installed();
    const nameOnly = { index: 0, id: "name_only", type: "function", function: { name: RECORD, arguments: "" } };
    const turns = [
      { reasoning: "Thinking it over.", text: LEAK },
      { calls: [call("whole", RECORD, { label: "a" }), call("cut", "write", CUT_OFF)], cutOff: true },
      { calls: [call("empty", RECORD, "")], cutOff: true },
      [call("between", RECORD, { label: "b" })],
      { text: `Now.\n${LEAK.slice(0, 120)}`, cutOff: true },
      [call("last", RECORD, { label: "c" })],
      ...(adapter === "deepseek" ? [{ events: [chatChunk({ tool_calls: [nameOnly] })] }] : []),
    ];
    run = await runDsh(sandbox, { adapter, turns });
  });

  test("keeps reasoning as reasoning beside a recovered call", () => {
    expect(read(join(sandbox.workspace, "leaked.txt"))).toBe("x");
    const reply = run.requests[1].messages.find(({ role }) => role === "assistant");
    expect(reply).toMatchObject({
      reasoning_content: "Thinking it over.",
      tool_calls: [{ function: { name: "write" } }],
    });
    expect(reply.content ?? "").toBe("");
  });

  test("lets the model go on after the token limit, and runs nothing that was cut", () => {
    expect(run.mcpCalls).toEqual([{ label: "a" }, { label: "b" }, { label: "c" }]);
    expect(listFiles(sandbox.workspace)).toEqual(["leaked.txt"]);
    for (const id of ["cut", "empty"]) expect(run.replyTo(id)).toMatch(/\[tool-repair\].*cut/);
    expect(run.heard.match(/\[tool-repair\]/g)).toHaveLength(adapter === "deepseek" ? 4 : 3);
  });

  if (adapter === "deepseek")
    test("stops a call that is only a name, in a stream that ends with no reason", () => {
      expect(run.replyTo("name_only")).toContain("cut off");
    });
});

test("a model that always hits the token limit is stopped, as on the bare host", async () => {
  const turns = Array.from({ length: 6 }, (_, n) => ({ calls: [call(`c${n}`, "write", CUT_OFF)], cutOff: true }));
  const { requests, status } = await runDsh(await installed(), { turns, mayFail: true });
  expect([requests.filter(({ tools }) => tools?.length).length, status]).toEqual([3, 1]);
});

test("notices go to the log's command rows and to stderr, never to the model, in a home with # and %", async () => {
  const sandbox = await installed({ homeName: "c# 100%" });
  const { stderr, heard } = await runDsh(sandbox, { turns: [[call("c", RECORD, "{'label':'a'}")]] });
  const notices = (await loggedEvents(sandbox))
    .filter(({ type }) => type === "command/done")
    .map(({ data }) => data.text);
  expect(notices).toEqual([expect.stringContaining(RECORD)]);
  expect(stderr).toContain(notices[0]);
  expect(heard).not.toContain(notices[0]);
  const { total } = JSON.parse((await sandbox.cli(["scan", "--json"])).stdout);
  expect(total).toMatchObject({ calls: 1, repairedInPlace: 1 });
});

test("a mistyped key in the row's config is named once, and calls still run", async () => {
  const patches = [{ id: "tool-repair", config: { mdoe: "block" } }];
  const calls = ["a", "b"].map((label) => call(label, RECORD, { label }));
  const { stderr, mcpCalls } = await runDsh(await installed(), { patches, turns: oneATurn(calls) });
  expect(stderr.match(/mdoe/g)).toHaveLength(1);
  expect(mcpCalls).toHaveLength(2);
});

test("in Code Mode the program's call is repaired, and the calls that it makes pass unchecked", async () => {
  const code = `await tools.${RECORD}({ label: "a", tags: "b" });`;
  const sloppy = `{code: ${JSON.stringify(code)}, description: "d",}`;
  const { mcpCalls } = await runDsh(await installed(), {
    env: { DSH_TOOLS_MODE: "code" },
    turns: [[call("c", "run_code", sloppy)]],
  });
  expect(mcpCalls).toEqual([{ label: "a", tags: "b" }]);
});

describe("a bridge that sends no log path, as those after rc.8 do, in a moved home", () => {
  async function bridged(bridge) {
    const sandbox = createHostSandbox();
    const env = { DSH_HOME: join(sandbox.home, "moved") };
    const name = `@deepseek-ai/dsh-hooks-${bridge}`;
    const copy = join(env.DSH_HOME, "node_modules", name);
    cpSync(join(HOST_MODULES, name), copy, { recursive: true });
    symlinkSync(HOST_MODULES, join(copy, "node_modules"));
    const entry = join(copy, "lib/index.js");
    write(entry, read(entry).replace(/transcript_path: .* \?\? (null|""),/, "transcript_path: $1,"));
    expect(read(entry)).not.toContain("locate");
    addCodexShim(sandbox);
    cpSync(join(sandbox.home, ".dsh"), env.DSH_HOME, { recursive: true });
    expect((await sandbox.cli(["install", "dsh", "--bridge", bridge], { env })).stderr).toBe("");
    expect((await sandbox.cli(["doctor", "dsh"], { env })).status).toBe(0);
    return (calls) => runDsh(sandbox, { env, turns: oneATurn(calls) });
  }

  test("the Claude Code bridge checks an MCP call, and blocks a wrong type only once", async () => {
    const play = await bridged("claude-code");
    const wrong = { label: "a", limit: "many" };
    const { replyTo, mcpCalls } = await play([call("first", RECORD, wrong), call("again", RECORD, wrong)]);
    expect(replyTo("first")).toMatch(/\[tool-repair\].*limit/);
    expect(mcpCalls).toEqual([wrong]);
  });

  test("the Codex bridge finds the real arguments", async () => {
    const play = await bridged("codex");
    const { replyTo } = await play([call("c", RECORD, { label: "a", limit: null })]);
    expect(replyTo("c")).toMatch(/\[tool-repair\].*limit/);
  });
});
