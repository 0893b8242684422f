import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { BINARY, createSandbox, listFiles, removeSandboxes, write } from "../support/sandbox.ts";

afterEach(removeSandboxes);

/** Claude Code shows by its program, and OpenCode by its folder. */
function withTwoHosts() {
  const sandbox = createSandbox();
  chmodSync(write(join(sandbox.root, "bin/claude"), "#!/bin/sh"), 0o755);
  sandbox.env.PATH = join(sandbox.root, "bin");
  mkdirSync(join(sandbox.home, ".config/opencode"), { recursive: true });
  return sandbox;
}

const installed = ({ state }) => listFiles(join(state, "installs")).map((name) => name.replace(/-\w+\.json$/, ""));

test("several hosts are installed and uninstalled at once, and the binary goes with the last", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "claude", "dsh", "claude-code", "opencode"]);
  expect(installed(sandbox)).toEqual(["claude-code", "dsh", "opencode"]);
  expect((await sandbox.cli(["uninstall", "dsh", "claude"])).stdout).not.toContain("bin/tool-repair");
  expect((await sandbox.cli(["uninstall", "--all"])).stdout).toContain("bin/tool-repair");
  expect(listFiles(sandbox.home).filter((name) => !name.startsWith(".tool-repair"))).toEqual([]);
});

test("away from a terminal, the hosts found are listed, and installed only with --all", async () => {
  const sandbox = withTwoHosts();
  expect(await sandbox.cli(["install"], { input: "all\n" })).toEqual({
    status: 1,
    stdout: expect.stringMatching(/1 +claude-code .*bin\/claude\n +2 +opencode /),
    stderr: expect.stringContaining("--all"),
  });
  expect(installed(sandbox)).toEqual([]);
  await sandbox.cli(["install", "--all"]);
  expect(installed(sandbox)).toEqual(["claude-code", "opencode"]);
});

test.each([
  [["--all"], "no host was found"],
  [["--all", "dsh"], "not both"],
  [["codex"], "proxy"],
  [["claude", "dsh", "--hooks-only"], "does not apply to dsh"],
])("install %j is refused", async (args, cause) => {
  const { cli, home } = createSandbox();
  const result = await cli(["install", ...args], { env: { PATH: home } });
  expect([result.status, result.stderr, listFiles(home)]).toEqual([1, expect.stringContaining(cause), []]);
});

test.each([
  [["all\r"], ["claude-code", "opencode"]],
  [["2\r"], ["opencode"]],
  [["7\r", "\r", "claude\r"], ["claude-code"]],
  [["none\r"], []],
  [["\x04"], []],
  [["\x03"], []],
])("at a terminal, %j picks %j", async (answers, hosts) => {
  const sandbox = withTwoHosts();
  let screen = "";
  const terminal = { data: (_terminal, bytes) => (screen += Buffer.from(bytes)) };
  const child = Bun.spawn([BINARY, "install"], { env: sandbox.env, cwd: sandbox.workspace, terminal });
  for (const [index, answer] of answers.entries()) {
    await expect.poll(() => screen.split("Which to install?").length, { timeout: 20_000 }).toBeGreaterThan(index + 1);
    child.terminal.write(answer);
  }
  expect([await child.exited, installed(sandbox)]).toEqual([0, hosts]);
});
