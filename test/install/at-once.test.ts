import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { BINARY, createSandbox, listFiles, ROOT, read, removeSandboxes, write } from "../support/sandbox.ts";

afterEach(removeSandboxes);

const NAMES = Array.from({ length: 20 }, (_, index) => `tool${index}`);
const setting = (name) => ["config", "set", `toolAliases.${name}`, `alias_of_${name}`];
const keysIn = (path) => Object.keys(JSON.parse(read(path)).toolAliases).sort();

async function atOnce({ cli }, commands) {
  const results = await Promise.all(commands.map((command) => cli(command)));
  expect(results.filter(({ status, stderr }) => status !== 0 || stderr)).toEqual([]);
}

test("20 `config set` at once keep all their keys, and leave only the file", async () => {
  const sandbox = createSandbox();
  await atOnce(sandbox, NAMES.map(setting));
  expect(keysIn(join(sandbox.state, "config.json"))).toEqual(NAMES.toSorted());
  expect(listFiles(sandbox.state)).toEqual(["config.json"]);
});

test("`set` and `unset` take turns on a file that some of them reach through a link", async () => {
  const sandbox = createSandbox();
  const [leaving, coming] = [NAMES.slice(0, 10), NAMES.slice(10)];
  const path = sandbox.configure({ toolAliases: Object.fromEntries(leaving.map((name) => [name, [`old_${name}`]])) });
  symlinkSync(path, join(sandbox.workspace, "link.json"));
  await atOnce(sandbox, [
    ...leaving.map((name) => ["config", "unset", `toolAliases.${name}`]),
    ...coming.map((name) => [...setting(name), "--config", "link.json"]),
  ]);
  expect(keysIn(path)).toEqual(coming);
});

test("they keep all their keys after a process was killed holding the lock", async () => {
  const sandbox = createSandbox();
  const path = sandbox.configure({ toolAliases: { first: ["kept"] } });
  const holding = `import { withLock } from ${JSON.stringify(join(ROOT, "src/install/changes.ts"))};
    await withLock(${JSON.stringify(path)}, async () => process.kill(process.pid, "SIGKILL"));`;
  await once(spawn(process.execPath, [write(join(sandbox.root, "hold.ts"), holding)], { env: sandbox.env }), "exit");
  // It goes stale in two seconds, when all 20 are waiting for it.
  const renewed = new Date(Date.now() - 8000);
  utimesSync(`${path}.lock`, renewed, renewed);
  await atOnce(sandbox, NAMES.map(setting));
  expect(keysIn(path)).toEqual(["first", ...NAMES].sort());
  expect(listFiles(sandbox.state)).toEqual(["config.json"]);
});

test("a lock that is held keeps a change waiting, and never a hook", async () => {
  const sandbox = createSandbox();
  const path = sandbox.configure({ mode: "block" });
  mkdirSync(`${path}.lock`);
  const renewed = new Date(Date.now() + 60_000);
  utimesSync(`${path}.lock`, renewed, renewed);
  const waiting = spawn(BINARY, ["config", "set", "mode", "observe"], { env: sandbox.env });
  const tool_input = { file_path: "/a/[b.md](http://b.md)" };
  const { answer } = await sandbox.check({ hook_event_name: "PreToolUse", tool_name: "mcp__a__b", tool_input });
  expect(answer.permissionDecision).toBe("deny");
  waiting.kill("SIGTERM");
  await once(waiting, "exit");
  expect([JSON.parse(read(path)), existsSync(`${path}.lock`)]).toEqual([{ mode: "block" }, true]);
});

test("20 `schemas add` at once keep all their schemas", async () => {
  const sandbox = createSandbox();
  const file = write(join(sandbox.root, "schema.json"), { type: "object" });
  await atOnce(
    sandbox,
    NAMES.map((name) => ["schemas", "add", "--name", name, file]),
  );
  const listed = JSON.parse((await sandbox.cli(["schemas", "list", "--json"])).stdout);
  expect(listed.map(({ tool }) => tool).sort()).toEqual(NAMES.toSorted());
});

test("installs and uninstalls at once keep every receipt, the binary and the user's settings", async () => {
  const sandbox = createSandbox();
  const text = '{\n\t"model": "mine"\n}\n';
  const settings = write(join(sandbox.home, ".claude/settings.json"), text);
  await sandbox.cli(["install", "pi"]);
  const hosts = ["claude-code", "dsh", "hermes", "opencode"];
  await atOnce(sandbox, [
    ["uninstall", "pi"],
    ["install", "claude-code", "--hooks-only", "--mode", "block"],
    ...hosts.map((host) => ["install", host, ...(host === "claude-code" ? ["--hooks-only"] : [])]),
  ]);
  expect(listFiles(join(sandbox.state, "installs")).map((name) => name.replace(/-\w+\.json$/, ""))).toEqual(hosts);
  expect((await sandbox.cli(["doctor"])).stdout).not.toContain("FAIL");

  await atOnce(
    sandbox,
    hosts.map((host) => ["uninstall", host]),
  );
  expect(read(settings)).toBe(text);
  expect(listFiles(sandbox.home).filter((name) => !name.includes("backups"))).toEqual([
    ".claude",
    ".claude/settings.json",
    ".tool-repair",
    ".tool-repair/installs",
  ]);
});
