import { appendFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listFiles, read, write } from "../support/sandbox.ts";
import { call, oneATurn } from "./support/faults.ts";
import { addCodexShim, createHostSandbox, runClaudeCode, runDsh, runOpenCode } from "./support/hosts.ts";
import { NOTES } from "./support/notes.ts";

const bare = (tool) => call("bare", tool, { label: "a", tags: "b" });
const WRAPPED = { label: "a", tags: ["b"] };

async function install(sandbox, ...args) {
  expect(await sandbox.cli(["install", ...args])).toMatchObject({ status: 0, stderr: "" });
}

test("Claude Code rewrites with hooks in a project", async () => {
  const sandbox = createHostSandbox({ homeName: "it's home" });
  await install(sandbox, "claude-code", "--hooks-only", "--scope", "project");
  expect((await runClaudeCode(sandbox, { turns: [[bare("mcp__demo__record")]] })).mcpCalls).toEqual([WRAPPED]);
});

test.skipIf(!Bun.which("pwsh"))("Claude Code runs the same hooks under PowerShell (needs pwsh)", async () => {
  const sandbox = createHostSandbox({ homeName: "it's home" });
  await install(sandbox, "claude", "--hooks-only");
  const path = join(sandbox.home, ".claude/settings.json");
  write(path, read(path).replaceAll('"timeout": 10', '"timeout": 60, "shell": "powershell"'));
  const env = { PATH: `${sandbox.env.PATH}:${dirname(Bun.which("pwsh"))}`, POWERSHELL_TELEMETRY_OPTOUT: "1" };
  expect((await runClaudeCode(sandbox, { turns: [[bare("mcp__demo__record")]], env })).mcpCalls).toEqual([WRAPPED]);
});

test.each([
  ["claude-code", runClaudeCode, "mcp__demo__record"],
  ["opencode", runOpenCode, "demo_record"],
])("a project's wiring for %s is silent for a teammate without the binary", async (host, runHost, tool) => {
  const sandbox = createHostSandbox();
  write(join(sandbox.home, ".claude.json"), { projects: { [sandbox.workspace]: { hasTrustDialogAccepted: true } } });
  await install(sandbox, host, "--scope", "project");
  rmSync(sandbox.state, { recursive: true });
  const args = host === "claude-code" ? ["--output-format", "stream-json", "--verbose", "--include-hook-events"] : [];
  const run = await runHost(sandbox, { turns: [[bare(tool)]], args });
  expect(run.mcpCalls).toEqual([{ label: "a", tags: "b" }]);
  expect(run.heard + run.stderr).not.toMatch(/tool-repair(?!-test|:)/);
  expect(run.stdout).not.toMatch(/"outcome":"error"|\[tool-repair\]/);
});

test("Claude Code's plugin carries on with its hooks when the mod does not load", async () => {
  const sandbox = createHostSandbox();
  await install(sandbox, "claude-code");
  write(join(sandbox.home, ".claude/skills/tool-repair/hooks/register.js"), "throw new Error('off');");
  const run = await runClaudeCode(sandbox, {
    turns: oneATurn([bare("mcp__demo__record"), call("alias", "Bash", { cmd: "ls" })]),
  });
  expect(run.mcpCalls).toEqual([WRAPPED]);
  expect(run.replyTo("alias")).toContain('Corrected call: {"command":"ls"}');
});

test("Claude Code's plugin works in a trusted project, from CLAUDE_CONFIG_DIR, on a deferred tool", async () => {
  const sandbox = createHostSandbox();
  sandbox.env.CLAUDE_CONFIG_DIR = join(sandbox.root, "claude");
  write(join(sandbox.env.CLAUDE_CONFIG_DIR, ".claude.json"), {
    projects: { [sandbox.workspace]: { hasTrustDialogAccepted: true } },
  });
  await install(sandbox, "claude-code", "--scope", "project");
  const turns = oneATurn([
    call("search", "ToolSearch", { query: "select:mcp__demo__record", max_results: 1 }),
    call("deferred", "mcp__demo__record", "{label: 'a', tags: 'b'}"),
  ]);
  expect((await runClaudeCode(sandbox, { turns, env: { ENABLE_TOOL_SEARCH: "true" } })).mcpCalls).toEqual([WRAPPED]);
});

test("DSH's plugin works in one profile, takes settings from its row, and outlives the state folder", async () => {
  const sandbox = createHostSandbox();
  sandbox.env.DSH_HOME = join(sandbox.root, "dsh home");
  await install(sandbox, "dsh", "--profile", "headless");
  appendFileSync(
    join(sandbox.env.DSH_HOME, "profiles/headless/cordis.patch.yml"),
    "      config:\n        dropOptionalNulls: false\n",
  );
  const run = await runDsh(sandbox, {
    turns: oneATurn([bare("mcp__demo__record"), call("null", "mcp__demo__record", { label: "n", limit: null })]),
  });
  expect(run.mcpCalls).toEqual([WRAPPED]);
  expect(run.replyTo("null")).toMatch(NOTES.blocked);

  rmSync(sandbox.state, { recursive: true });
  expect((await runDsh(sandbox, { turns: [] })).stdout).toContain("Done.");
  await sandbox.cli(["uninstall", "dsh", "--profile", "headless"]);
  expect((await runDsh(sandbox, { turns: [] })).stdout).toContain("Done.");
});

// `doctor --live` then plays this bridge, in doctor.test.ts.
test("--bridge codex writes nothing until the bridge would activate", async () => {
  const sandbox = createHostSandbox();
  const refused = await sandbox.cli(["install", "dsh", "--bridge", "codex"]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('ctx.provide("bash", ctx.shell)') });
  expect(listFiles(sandbox.home)).toEqual([]);

  addCodexShim(sandbox);
  await install(sandbox, "dsh", "--bridge", "codex");
  expect((await sandbox.cli(["doctor"])).status).toBe(0);
});

const SIGNING_FETCH =
  '(url, init) => fetch(url, { ...init, headers: { ...Object.fromEntries(new Headers(init.headers)), "x-signed": "yes" } })';

test.each([
  ["login", `auth: { provider: "scripted", methods: [], loader: async () => ({ fetch: ${SIGNING_FETCH} }) }`],
  ["config", `config: async (config) => { config.provider.scripted.options.fetch = ${SIGNING_FETCH}; }`],
])("OpenCode's plugin, in a project, keeps a provider's own fetch from its %s", async (_source, hooks) => {
  const sandbox = createHostSandbox();
  write(
    join(sandbox.home, ".config/opencode/plugins/provider.js"),
    `export const Provider = async () => ({ ${hooks} });`,
  );
  write(join(sandbox.home, ".local/share/opencode/auth.json"), { scripted: { type: "api", key: "dummy" } });
  await install(sandbox, "opencode", "--scope", "project");
  const run = await runOpenCode(sandbox, { turns: [[call("syntax", "demo_record", "{label: 'a', tags: 'b'}")]] });
  expect(run.mcpCalls).toEqual([WRAPPED]);
  expect(run.requests.map(({ headers }) => headers["x-signed"])).toEqual(["yes", "yes"]);
});

test("OpenCode's plugin repairs parsed calls when a provider's stream is out of its reach", async () => {
  const sandbox = createHostSandbox();
  const loader = "async () => ({ fetch: (url, init) => Bun.fetch(url, init) })";
  write(
    join(sandbox.home, ".config/opencode/plugins/provider.js"),
    `export const Provider = async () => ({ auth: { provider: "scripted", methods: [], loader: ${loader} } });`,
  );
  write(join(sandbox.home, ".local/share/opencode/auth.json"), { scripted: { type: "api", key: "dummy" } });
  await install(sandbox, "opencode");
  const path = write(join(sandbox.workspace, "a.txt"), "text of a\n");
  const run = await runOpenCode(sandbox, { turns: [[call("alias", "read", { path, limit: null })]] });
  expect(run.replyTo("alias")).toContain("text of a");
  expect(run.replyTo("alias")).toMatch(NOTES.repaired);
});
