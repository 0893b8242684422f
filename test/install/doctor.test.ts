import { appendFileSync, chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { startScriptedModel } from "../../src/install/doctor/sandbox.ts";
import { createSandbox, listFiles, read, removeSandboxes, toLines, write } from "../support/sandbox.ts";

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
  expect(await named(sandbox, "last call")).toMatchObject({ status: "warn" });
  expect(await named(sandbox, "mode")).toMatchObject({ status: "warn" });
  expect(sandbox.telemetry()).toEqual([]);

  await sandbox.check({ session_id: "s", hook_event_name: "PostToolUse", tool_name: "mcp__a__b", tool_input: {} });
  expect((await named(sandbox, "last call")).detail).toContain(sandbox.telemetry()[0].time);
  expect((await named(sandbox, "schemas")).detail).toContain("Without: mcp__a__b");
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

/** A program that only prints its version, for what `doctor` says without running a host. */
function fakeHost(sandbox, name, printed) {
  chmodSync(put(`programs/${name}`, `#!/bin/sh\n${printed}\n`)(sandbox), 0o755);
  sandbox.env.PATH = `${join(sandbox.home, "programs")}:/usr/bin:/bin`;
}
const failures = ({ checks }) => checks.filter(({ status }) => status === "fail");
const named = async (sandbox, name, ...args) =>
  (await doctor(sandbox, ...args)).checks.find((check) => check.name === name);
const record = (sandbox, series, ...lines) =>
  write(
    join(sandbox.state, `telemetry/${series}.jsonl`),
    toLines(lines.map((line) => ({ v: 1, time: new Date().toISOString(), session: null, model: null, ...line }))),
  );
const CALL = { callId: null, tool: "a", status: "valid", action: "passed", rules: [], paths: [], stage: "stream" };

test.each([
  ["opencode", "echo 1.30.0", "ok", "opencode 1.30.0"],
  ["opencode", "echo opencode v3.0.1", "warn", "3.0.1 (.*) is an untested major version"],
  ["hermes", "echo 'Hermes Agent v0.19.4 (2026.7.20)'; echo Python: 3.11.7", "ok", "hermes 0.19.4"],
  ["dsh", "echo 'Warning: Node 20.1.0 is old' >&2; echo 0.2.0-rc.1", "warn", "dsh 0.2.0-rc.1 .* untested"],
  ["pi", "echo 'needs Node 22.19.0'; exit 1", "warn", "could not tell the version"],
])("the version of %s, from `%s`", async (host, printed, status, detail) => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", host]);
  fakeHost(sandbox, host, printed);
  expect(await named(sandbox, "version")).toMatchObject({ status, detail: expect.stringMatching(detail) });
});

test("a recorded call proves that the host loads us, until the host changes", async () => {
  const sandbox = createSandbox();
  fakeHost(sandbox, "pi", "echo 1.10.0");
  await sandbox.cli(["install", "pi"]);
  const unsure = { status: "warn", detail: expect.stringContaining("could not tell") };
  expect(await named(sandbox, "last call")).toMatchObject(unsure);
  record(sandbox, "calls", { ...CALL, host: "pi" });
  expect(await named(sandbox, "last call")).toMatchObject({ status: "ok" });
  fakeHost(sandbox, "pi", "echo 1.11.0");
  expect(await named(sandbox, "last call")).toMatchObject(unsure);
});

test.each([
  ["claude", "2.1.156", () => {}, "does not load"],
  ["claude", "2.1.358", (sandbox) => Object.assign(sandbox.env, { CLAUDE_CODE_SAFE_MODE: "1" }), "SAFE_MODE"],
  ["opencode", "1.19.5", (sandbox) => Object.assign(sandbox.env, { OPENCODE_PURE: "1" }), "PURE"],
  ["opencode", "2.2.5", put(".config/opencode/opencode.jsonc", '{"plugins": ["-tool-repair",]}'), "turns"],
  ["opencode", "2.2.5", (sandbox) => Object.assign(sandbox.env, { OPENCODE_CONFIG_DIR: sandbox.root }), "CONFIG_DIR"],
  ["pi", "1.10.0", put(".pi/agent/settings.json", { extensions: ["-extensions/tool-repair.js"] }), "turns"],
  ["pi", "1.10.0", put(".pi/agent/settings.json", { extensions: ["!tool-*"] }), "turns"],
])("fails where %s %s is known not to load us", async (host, version, arrange, cause) => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", host]);
  fakeHost(sandbox, host, `echo ${version}`);
  arrange(sandbox);
  expect(failures(await doctor(sandbox)).map(({ detail }) => detail)).toContainEqual(expect.stringContaining(cause));
});

test("a switch for another extension, or one that is overruled, is no failure", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "pi"]);
  const extensions = ["-extensions/other.js", "!*", "+extensions/tool-repair.js"];
  put(".pi/agent/settings.json", { extensions })(sandbox);
  expect(failures(await doctor(sandbox))).toEqual([]);
});

test("after an upgrade one failure stands for all hosts, and any of its commands puts them all right", async () => {
  const sandbox = createSandbox();
  const forms = [["hermes", "opencode"], HOOKS_ONLY, ["dsh", "--profile", "web", "--mode", "block"]];
  for (const form of forms) await sandbox.cli(["install", ...form]);
  fakeBinary("echo 0.1.0")(sandbox);
  for (const file of [".hermes/plugins/tool-repair/__init__.py", ".config/opencode/plugins/tool-repair.js"])
    append(file, "\n")(sandbox);
  const [failure, ...more] = failures(await doctor(sandbox));
  expect([failure.detail, more]).toEqual([expect.stringMatching(/0\.1\.0.*run `install` again/), []]);
  const commands = [...failure.remedy.matchAll(/`tool-repair (.*?)`/g)].map(([, command]) => command);
  expect(commands).toEqual([
    "install claude-code --hooks-only",
    "install dsh --profile web --mode block",
    "install opencode hermes",
  ]);

  await sandbox.cli(commands[0].split(" "));
  expect((await doctor(sandbox)).ok).toBe(true);
});

test.each([
  [[], []],
  [["--host", "codex"], ["codex"]],
  [["--host", "claude-code"], ["claude"]],
])("passes for someone who uses only `proxy %j`", async (flags, asked) => {
  const sandbox = createSandbox();
  const model = startScriptedModel(() => ({ tool: "a", arguments: "{}" }));
  const tools = [{ type: "function", function: { name: "a", parameters: { type: "object" } } }];
  const body = JSON.stringify({ model: "m", stream: true, messages: [], tools });
  const client = `await (await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: ${JSON.stringify(body)} })).text()`;
  await sandbox.cli(["proxy", "--upstream", `${model.url}/v1`, ...flags, "--", process.execPath, "-e", client]);
  await model.stop();
  for (const names of [[], asked]) {
    const { status, checks } = await doctor(sandbox, ...names);
    expect([status, checks.map(({ name, status }) => `${status} ${name}`)]).toEqual([0, ["ok config", "ok proxy"]]);
  }
});

test("--live does not blame the proxy for a host that only its own settings can point there", async () => {
  const sandbox = createSandbox();
  fakeHost(sandbox, "pi", "echo 1.10.0");
  record(sandbox, "calls", { ...CALL, host: "pi" });
  const { checks } = await doctor(sandbox, "--live");
  expect(checks.map(({ name, status }) => `${status} ${name}`)).toEqual(["ok config", "ok version", "ok proxy"]);
});

test("an uninstalled plugin's calls do not pass for the proxy's, and without telemetry it cannot tell", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "pi"]);
  record(sandbox, "calls", { ...CALL, host: "pi" });
  await sandbox.cli(["uninstall", "pi"]);
  expect(await named(sandbox, "wiring")).toMatchObject({ status: "fail" });
  sandbox.configure({ telemetry: false });
  expect(await named(sandbox, "wiring")).toMatchObject({ status: "warn" });
});

test("warns of the last week's failures of our own steps", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "pi"]);
  const error = { event: "error", host: "pi", step: "reply", name: "TypeError" };
  record(sandbox, "events", { ...error, time: "2020-01-01T00:00:00Z" }, error, { ...error, name: "RangeError" });
  expect((await doctor(sandbox)).ok).toBe(true);
  expect(await named(sandbox, "errors")).toMatchObject({
    host: "pi",
    status: "warn",
    detail: expect.stringMatching(/2 times.*RangeError in reply/),
  });
  expect(await named(sandbox, "errors", "dsh")).toBeUndefined();
});

test("--live gives a host none of the user's variables, and says when it could not tell", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "pi"]);
  expect(await named(sandbox, "live", "--live")).toMatchObject({
    status: "warn",
    detail: expect.stringContaining("PATH"),
  });
  const seen = join(sandbox.root, "seen");
  fakeHost(sandbox, "pi", `env >> ${seen}; echo "Error: no such flag"; exit 3`);
  Object.assign(sandbox.env, { OPENAI_API_KEY: "the-real-key", PI_CODING_AGENT_DIR: join(sandbox.home, ".pi/agent") });
  const { status, detail } = await named(sandbox, "live", "--live");
  expect([status, detail]).toEqual(["warn", expect.stringMatching(/could not tell.*exited with 3: Error: no such/)]);
  expect(read(seen).replace(/^PATH=.*/gm, "")).not.toMatch(new RegExp(`the-real-key|${sandbox.home}`));
});

test.each([
  ["the host ends", "exit 0", 0],
  ["doctor is interrupted", "kill -INT $PPID; wait", 1],
])("--live leaves no process and no folder when %s", async (_title, ending, status) => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "pi"]);
  const [pids, TMPDIR] = [join(sandbox.root, "pids"), sandbox.workspace];
  fakeHost(sandbox, "pi", `[ "$1" = --version ] && exit; trap '' TERM; sleep 100 & echo $! >> ${pids}; ${ending}`);
  expect((await sandbox.cli(["doctor", "--live"], { env: { TMPDIR } })).status).toBe(status);
  // A process that has ended has no command line, even before it is reaped.
  const isRunning = (pid) => existsSync(`/proc/${pid}`) && read(`/proc/${pid}/cmdline`) !== "";
  await expect.poll(() => read(pids).trim().split("\n").filter(isRunning), { timeout: 10_000 }).toEqual([]);
  expect(listFiles(TMPDIR)).toEqual([]);
});
