// `tool-repair install HOST` in a throwaway home, and no further step.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { listFiles, ROOT, read, write } from "../support/sandbox.ts";
import { builtInFaults, call, DIALECTS, lookalikes, mcpAliases, mcpFaults, oneATurn } from "./support/faults.ts";
import { createHostSandbox, runClaudeCode, runDsh, runOpenCode } from "./support/hosts.ts";
import { SUBAGENT_PROMPT } from "./support/scripted-model.ts";

const AWKWARD_HOME = `it's "my" home`;
/** Prose that a careless plugin would turn into a call. */
const PROSE =
  'Like this: <tool_call>bash<arg_key>command</arg_key><arg_value>touch prose</arg_value></tool_call> {"a": null}';

const SETTINGS = {
  "claude-code": [".claude/settings.json", '{\n\t"cleanupPeriodDays": 40\n}\n'],
  dsh: [".dsh/cordis.patch.yml", "# mine\n- id: session-title-llm\n  disabled: !!js 1 + 1 === 2 # off\n"],
  opencode: [
    ".config/opencode/opencode.json",
    '{\n  "$schema": "https://opencode.ai/config.json",\n  "snapshot": false\n}\n',
  ],
};

const ROUTES = [
  { title: "Claude Code", host: "claude-code", play: runClaudeCode },
  { title: "DSH, DeepSeek adapter", host: "dsh", play: runDsh },
  { title: "DSH, pi-ai adapter", host: "dsh", play: runDsh, route: { adapter: "pi-ai" } },
  { title: "OpenCode, OpenAI chat", host: "opencode", play: runOpenCode },
  { title: "OpenCode, Anthropic Messages", host: "opencode", play: runOpenCode, route: { sdk: "@ai-sdk/anthropic" } },
];

async function installed(host, args = [], options = {}) {
  const sandbox = createHostSandbox(options);
  write(join(sandbox.home, SETTINGS[host][0]), SETTINGS[host][1]);
  expect(await sandbox.cli(["install", host, ...args])).toMatchObject({ status: 0, stderr: "" });
  return sandbox;
}

describe.each(ROUTES)("$title", ({ host, play, route }) => {
  const dialect = DIALECTS[host];
  const mcp = mcpFaults(dialect);
  let sandbox, builtIn, valid, run, turns;

  beforeAll(async () => {
    sandbox = await installed(host, [], { under: "/var/tmp", homeName: AWKWARD_HOME });
    sandbox.configure(mcpAliases(dialect));
    builtIn = builtInFaults(dialect, sandbox.workspace);
    valid = lookalikes(dialect, sandbox.workspace);
    const inWorkspace = (name) => join(sandbox.workspace, name);
    turns = [
      ...oneATurn([...[...mcp, ...builtIn].map((fault) => fault.call), ...valid]),
      [call("pieces", dialect.mcp, "{'label': 'pièces ✓', 'tags': 'one', 'limit': None}", { pieceSize: 2 })],
      [1, 2, 3].map((n) =>
        call(`parallel_${n}`, dialect.mcp, { label: `parallel ${n}`, tags: n === 2 ? ["t"] : "t" }, { pieceSize: 5 }),
      ),
      [call("delegate", dialect.agent, { description: "d", prompt: SUBAGENT_PROMPT, ...dialect.agentExtras })],
      [
        call("cut", dialect.write, `{"${dialect.path}":"${inWorkspace("cut.txt")}","content":"half a fi`, {
          pieceSize: 9,
        }),
      ],
      [
        call("marked", dialect.write, {
          [dialect.path]: inWorkspace("marked.txt"),
          content: "x\n</｜DSML｜parameter>",
        }),
      ],
      [call("hopeless", dialect.mcp, { label: "hopeless", limit: "2k" })],
    ];
    const subagent = oneATurn([
      call("sub_mcp", dialect.mcp, "{label: 'sub', tags: 'a'}"),
      call("sub_read", dialect.read, { path: write(inWorkspace("sub.txt"), "text of sub\n"), limit: null }),
    ]);
    run = await play(sandbox, { ...route, turns, subagent, text: PROSE });
  });

  test("MCP faults run correctly the first time", () => {
    expect(run.mcpCalls.slice(0, mcp.length)).toEqual(mcp.map(({ wanted }) => wanted));
  });

  test("built-in faults run correctly the first time", () => {
    for (const { rule, call: sent, result, file } of builtIn) {
      if (file) expect(read(join(sandbox.workspace, file[0]))).toBe(file[1]);
      else expect(run.replyTo(sent.id), rule).toContain(result);
    }
    expect(listFiles(sandbox.workspace).filter((name) => name.includes("["))).toEqual([]);
  });

  test("valid calls and prose pass unchanged", () => {
    expect(run.mcpCalls).toContainEqual({ label: "allowed", parent: null });
    expect(read(join(sandbox.workspace, "list.json"))).toBe('["a", "b"]');
    expect(run.replyTo("valid_test")).toMatch(/^y$/m);
    for (const { id } of valid) expect(run.replyTo(id)).not.toContain("[tool-repair]");
    expect(run.said).toContain(PROSE);
    expect(existsSync(join(sandbox.workspace, "prose"))).toBe(false);
  });

  test("many deltas, parallel calls and a subagent's calls are repaired", () => {
    expect(run.mcpCalls).toContainEqual({ label: "pièces ✓", tags: ["one"] });
    for (const n of [1, 2, 3]) expect(run.mcpCalls).toContainEqual({ label: `parallel ${n}`, tags: ["t"] });
    expect(run.mcpCalls).toContainEqual({ label: "sub", tags: ["a"] });
    expect(run.replyTo("sub_read")).toContain("text of sub");
  });

  test("cut-off, marker-ridden and hopeless calls do not run, and the model is told why", () => {
    for (const name of ["cut.txt", "marked.txt"]) expect(existsSync(join(sandbox.workspace, name))).toBe(false);
    expect(run.mcpCalls.map(({ label }) => label)).not.toContain("hopeless");
    expect(run.replyTo("cut")).toMatch(/\[tool-repair\][\s\S]*cut off/);
    expect(run.replyTo("marked")).toMatch(/\[tool-repair\][\s\S]*tool-call template/);
    expect(run.replyTo("hopeless")).toContain('limit: sent "2k"; the schema takes an integer');
  });

  test("the model gets one note a rule", () => {
    const heard = turns.map(([first]) => run.replyTo(first.id)).join("\n");
    for (const rule of new Set(mcp.map((fault) => fault.rule))) expect(heard.split(`(${rule})`), rule).toHaveLength(2);
  });

  test("each call is recorded, and all its lines agree", () => {
    const records = sandbox.telemetry();
    expect(new Set(records.map(({ session, callId }) => `${session} ${callId}`)).size).toBe(turns.flat().length + 2);
    for (const { rule, call: sent } of [...mcp, ...builtIn]) {
      const lines = records
        .filter(({ callId }) => callId === sent.id)
        .map(({ status, action, rules }) => `${status} ${action} ${rules}`);
      expect(new Set(lines)).toEqual(new Set([`repaired rewritten ${rule}`]));
    }
  });

  test("the provider is sent nothing of ours, and the bundled table agrees with the host", () => {
    const [{ headers, tools }] = run.requests;
    expect(Object.keys(headers).join()).not.toContain("tool-repair");
    const bundled = JSON.parse(read(join(ROOT, "src/hosts", host, "schemas.json")));
    for (const tool of tools.map((each) => each.function ?? each).filter(({ name }) => !name.includes("demo"))) {
      const { required = [], properties } = tool.parameters ?? tool.input_schema;
      expect(bundled[tool.name].required ?? [], tool.name).toEqual(required);
      expect(Object.keys(bundled[tool.name].properties)).toEqual(Object.keys(properties));
    }
  });

  test("doctor is green, and after uninstall the settings are as before", async () => {
    const { checks } = JSON.parse((await sandbox.cli(["doctor", "--json"])).stdout);
    expect(checks.filter(({ status }) => status !== "ok")).toEqual([]);
    expect((await sandbox.cli(["uninstall", host])).status).toBe(0);
    expect(read(join(sandbox.home, SETTINGS[host][0]))).toBe(SETTINGS[host][1]);
    const hostFolder = join(sandbox.home, SETTINGS[host][0], "..");
    expect(listFiles(hostFolder).filter((name) => /(?:^|\/)tool-repair(?:\.js)?$/.test(name))).toEqual([]);
  });
});

describe.each(ROUTES.filter(({ route }) => !route))("$title with a broken engine", ({ host, play }) => {
  test("a crashed, a slow and a missing engine each let the original through", async () => {
    const sandbox = await installed(host);
    const binary = join(sandbox.state, "bin/tool-repair");
    // Only the plugin's call misbehaves, a different way each time; the third finds nothing there.
    const script = `#!/bin/sh\n[ "$1" = repair ] || exit 0\nif [ ! -e "$0.crashed" ]; then : > "$0.crashed"; echo '{"action":"rewr'; kill -KILL $$; fi\nrm "$0"; exec sleep 20\n`;
    rmSync(binary);
    await Bun.write(binary, script);
    Bun.spawnSync(["chmod", "+x", binary]);
    const sent = ["crashed", "slow", "missing"].map((label) => ({ label, limit: null }));
    const run = await play(sandbox, {
      turns: oneATurn(sent.map((args) => call(args.label, DIALECTS[host].mcp, args))),
    });
    expect(run.mcpCalls).toEqual(sent);
    expect(existsSync(binary)).toBe(false);
  });
});

describe("permission checks see the repaired call", () => {
  test("on Claude Code", async () => {
    const sandbox = await installed("claude-code");
    write(join(sandbox.home, ".claude/settings.json"), { permissions: { deny: ["Bash(touch:*)"] } });
    const turns = oneATurn([
      call("rule", "Bash", { cmd: "touch denied" }),
      call("ask", "mcp__demo__record", { label: "a", tags: "b" }),
    ]);
    const run = await runClaudeCode(sandbox, { turns, allowedTools: ["Bash"] });
    expect(run.replyTo("rule")).toMatch(/touch denied has been denied/);
    expect(run.replyTo("ask")).toMatch(/permission/i);
    expect([run.mcpCalls, listFiles(sandbox.workspace)]).toEqual([[], []]);
  });

  test("on OpenCode", async () => {
    const sandbox = await installed("opencode");
    const config = { permission: { bash: { "*": "allow", "touch *": "deny" } } };
    const run = await runOpenCode(sandbox, { config, turns: [[call("rule", "bash", "{'cmd': 'touch denied'}")]] });
    expect(run.replyTo("rule")).toMatch(/rule which prevents/);
    expect(listFiles(sandbox.workspace)).toEqual([]);
  });

  test("on DSH", async () => {
    const sandbox = await installed("dsh", [], { under: "/var/tmp" });
    const outside = join(sandbox.home, "outside.txt");
    const run = await runDsh(sandbox, { turns: [[call("rule", "write", { path: outside, content: "x" })]] });
    expect(run.replyTo("rule")).toMatch(/sandbox/);
    expect(existsSync(outside)).toBe(false);
  });
});
