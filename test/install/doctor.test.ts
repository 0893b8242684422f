import { appendFileSync, chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { createSandbox, read, removeSandboxes, write } from "../support/sandbox.ts";

afterEach(removeSandboxes);

async function doctor(sandbox, ...args) {
  const { status, stdout } = await sandbox.cli(["doctor", "--json", ...args]);
  return { status, ...JSON.parse(stdout) };
}

const HOOKS_ONLY = ["claude-code", "--hooks-only"];
const put = (file, content) => (sandbox) => write(join(sandbox.home, file), content);
const remove = (file) => (sandbox) => rmSync(join(sandbox.home, file), { recursive: true });
const append = (file, text) => (sandbox) => appendFileSync(join(sandbox.home, file), text);
const replace = (file, old, text) => (sandbox) =>
  put(file, read(join(sandbox.home, file)).replaceAll(old, text))(sandbox);
const fakeBinary = (script) => (sandbox) =>
  chmodSync(put(".tool-repair/bin/tool-repair", `#!/bin/sh\n${script}\n`)(sandbox), 0o755);

test.each([
  ["a missing binary", ["claude-code"], remove(".tool-repair/bin"), "binary"],
  ["an outdated binary", ["dsh"], fakeBinary("echo 0.0.1"), "binary"],
  ["a binary that does nothing", HOOKS_ONLY, fakeBinary("exit 0"), "probe"],
  ["a mistyped command", HOOKS_ONLY, replace(".claude/settings.json", "--host", "--hots"), "probe"],
  ["a missing event", HOOKS_ONLY, replace(".claude/settings.json", "PreToolUse", "SessionEnd"), "hooks"],
  ["disabled hooks", ["claude-code"], put(".claude/settings.json", { disableAllHooks: true }), "disabled"],
  [
    "hooks disabled by the project",
    ["claude-code"],
    put("../workspace/.claude/settings.local.json", { disableAllHooks: true }),
    "disabled",
  ],
  [
    "a disabled plugin",
    ["claude-code"],
    put(".claude/settings.json", { enabledPlugins: { "tool-repair@skills-dir": false } }),
    "disabled",
  ],
  ["the off switch", ["opencode"], (sandbox) => Object.assign(sandbox.env, { TOOL_REPAIR_DISABLE: "1" }), "disabled"],
  [
    "doubled hooks",
    ["claude-code"],
    (sandbox) => sandbox.cli(["install", ...HOOKS_ONLY, "--scope", "project"]),
    "doubled",
  ],
  ["a doubled row", ["dsh"], (sandbox) => sandbox.cli(["install", "dsh", "--profile", "web"]), "doubled"],
  ["broken settings", ["claude-code"], put(".claude/settings.json", "{"), "settings"],
  ["a bad config", ["opencode"], put(".tool-repair/config.json", { mdoe: "block" }), "config"],
  ["a bad config row", ["dsh"], append(".dsh/cordis.patch.yml", "      config: { mdoe: block }\n"), "config"],
  ["a disabled row", ["dsh"], append(".dsh/cordis.patch.yml", "- id: tool-repair\n  disabled: true\n"), "disabled"],
  ["a row without its plugin", ["dsh"], remove(".dsh/tool-repair"), "plugin"],
  ["a row without insert", ["dsh"], replace(".dsh/cordis.patch.yml", "insert", "rows"), "wiring"],
  ["an edited plugin", ["opencode"], append(".config/opencode/plugins/tool-repair.js", "}"), "plugin"],
  ["a deleted plugin", ["opencode"], remove(".config/opencode/plugins"), "wiring"],
  ["a plugin that is not enabled", ["hermes"], put(".hermes/config.yaml", "plugins: {}"), "disabled"],
])("fails on %s, with a remedy", async (_title, form, damage, name) => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", ...form]);
  await damage(sandbox);
  const report = await doctor(sandbox);
  expect(report).toMatchObject({ status: 1, ok: false });
  expect(report.checks).toContainEqual(expect.objectContaining({ name, status: "fail", remedy: expect.any(String) }));
});

test("fails when nothing is wired, or not the host asked for", async () => {
  const sandbox = createSandbox();
  expect((await doctor(sandbox)).status).toBe(1);
  await sandbox.cli(["install", "opencode"]);
  expect([(await doctor(sandbox)).status, (await doctor(sandbox, "dsh")).status]).toEqual([0, 1]);
});

test("reports the last call and tools without a schema, and records no call of its own", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "claude-code", "--mode", "observe"]);
  const named = async (name) => (await doctor(sandbox)).checks.find((check) => check.name === name);
  expect(await named("last call")).toMatchObject({ status: "warn" });
  expect(await named("mode")).toMatchObject({ status: "warn" });
  expect(sandbox.telemetry()).toEqual([]);

  await sandbox.check({ session_id: "s", hook_event_name: "PostToolUse", tool_name: "mcp__a__b", tool_input: {} });
  expect((await named("last call")).detail).toContain(sandbox.telemetry()[0].time);
  expect((await named("schemas")).detail).toContain("Without: mcp__a__b");
  expect((await doctor(sandbox)).ok).toBe(true);
});

test("warns until a project with the Claude Code plugin is trusted", async () => {
  const sandbox = createSandbox();
  const warnsOfTrust = async () => (await doctor(sandbox)).checks.some(({ name }) => name === "trust");
  expect((await sandbox.cli(["install", "claude-code", "--scope", "project"])).stdout).toContain("trusted folder");
  expect(await warnsOfTrust()).toBe(true);
  put(".claude.json", { projects: { [sandbox.workspace]: { hasTrustDialogAccepted: true } } })(sandbox);
  expect(await warnsOfTrust()).toBe(false);
});

test("reports Bun's variables, and its probes are not misled by them", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "claude-code"]);
  Object.assign(sandbox.env, { BUN_OPTIONS: "--smol", TOOL_REPAIR_HIDDEN_BUN_BE_BUN: "1" });
  const { ok, checks } = await doctor(sandbox);
  const reported = checks.filter(({ name }) => name === "environment").map(({ detail }) => detail.split(" ")[0]);
  expect([ok, reported]).toEqual([true, ["BUN_OPTIONS", "BUN_BE_BUN"]]);
});

test("hooks in exec form are probed, and uninstalled", async () => {
  const sandbox = createSandbox({ homeName: "it's home" });
  await sandbox.cli(["install", ...HOOKS_ONLY]);
  const entry = {
    type: "command",
    command: join(sandbox.state, "bin/tool-repair"),
    args: ["check", "--host", "claude-code"],
  };
  const guard = { type: "command", command: "guard", args: ["check"] };
  const path = put(".claude/settings.json", {
    hooks: { PreToolUse: [{ hooks: [guard, entry] }], PostToolBatch: [{ hooks: [entry] }] },
  })(sandbox);
  const { ok, checks } = await doctor(sandbox);
  expect([ok, checks.map(({ name }) => name)]).toEqual([true, expect.arrayContaining(["binary", "probe"])]);
  await sandbox.cli(["uninstall", "claude-code"]);
  expect(JSON.parse(read(path))).toEqual({ hooks: { PreToolUse: [{ hooks: [guard] }] } });
});

test("a Claude Code that would skip the whole file gets only events that it knows", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", ...HOOKS_ONLY]);
  chmodSync(put("old/claude", "#!/bin/sh\necho '2.0.30 (Claude Code)'")(sandbox), 0o755);
  sandbox.env.PATH = join(sandbox.home, "old");
  expect((await sandbox.cli(["doctor"])).stdout).toMatch(/FAIL.*2\.0\.30 may skip all of/);
  expect((await sandbox.cli(["install", ...HOOKS_ONLY])).stdout).not.toContain("warning");
  const { hooks } = JSON.parse(read(join(sandbox.home, ".claude/settings.json")));
  expect(Object.keys(hooks)).toEqual(["PreToolUse", "PostToolUse", "Stop", "SubagentStop"]);
  expect((await sandbox.cli(["install", "claude"])).stdout).toMatch(/warning.*--hooks-only/);
});

test("warns that Claude Code runs no hook from settings with comments", async () => {
  const sandbox = createSandbox();
  put(".claude/settings.json", "// mine\n{}")(sandbox);
  expect((await sandbox.cli(["install", ...HOOKS_ONLY])).stdout).toMatch(/warning.*comment/);
});

test("a project's plugin beside the user's own is only a warning", async () => {
  const sandbox = createSandbox();
  for (const scope of ["user", "project"]) await sandbox.cli(["install", "opencode", "--scope", scope]);
  const { ok, checks } = await doctor(sandbox);
  expect([ok, checks.find(({ name }) => name === "doubled").status]).toEqual([true, "warn"]);
});
