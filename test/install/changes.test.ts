import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, linkSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { applyChanges, planAndApply } from "../../src/install/changes.ts";
import { BINARY, createSandbox, listFiles, read, removeSandboxes, write } from "../support/sandbox.ts";

afterEach(removeSandboxes);

const HOOKS_ONLY = ["install", "claude-code", "--hooks-only"];

test("an edit made after planning is kept, and the work is planned again", async () => {
  const path = write(join(createSandbox().home, "settings"), "first");
  await planAndApply(() => {
    const before = readFileSync(path);
    if (String(before) === "first") write(path, "edited");
    return { changes: [{ path, before, content: `${before}, ours` }] };
  });
  expect(read(path)).toBe("edited, ours");
});

test("a change that cannot be made undoes those before it", async () => {
  const { home } = createSandbox();
  const [updated, removed, edited] = ["updated", "removed", "edited"].map((name) => write(join(home, name), "old"));
  const before = Buffer.from("old");
  const changes = [
    { path: join(home, "new/folder/file"), before: null, content: "new" },
    { path: updated, before, content: "new" },
    { path: removed, before, content: undefined },
    { path: edited, before: Buffer.from("older"), content: "new" },
  ];
  await expect(applyChanges(changes)).rejects.toThrow("is being edited");
  expect(listFiles(home).map((name) => read(join(home, name)))).toEqual(["old", "old", "old"]);
});

test("a host that cannot be written leaves nothing of any host", async () => {
  const { cli, home } = createSandbox();
  write(join(home, ".config/opencode/plugins"), "a file in the folder's place");
  const before = listFiles(home);
  expect(await cli(["install", "claude", "dsh", "opencode"])).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/cannot write .*tool-repair\.js.*Nothing was changed/),
  });
  expect(listFiles(home)).toEqual(before);
});

/** Sends the signal as soon as the install has begun to write. */
async function interrupt({ env, state }, signal) {
  const child = spawn(BINARY, ["install", "hermes"], { env, stdio: "ignore" });
  const giveUp = Date.now() + 30_000;
  while (!existsSync(join(state, "bin")) && Date.now() < giveUp);
  child.kill(signal);
  return (await once(child, "exit"))[0];
}

test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s leaves nothing, or comes too late to stop it", async (signal) => {
  const sandbox = createSandbox();
  if ((await interrupt(sandbox, signal)) === 1) expect(listFiles(sandbox.home)).toEqual([]);
  else expect((await sandbox.cli(["install", "hermes"])).stdout).toContain("nothing changed");
});

test("the next install clears what a killed one staged", async () => {
  const sandbox = createSandbox();
  await interrupt(sandbox, "SIGKILL");
  expect((await sandbox.cli(["install", "hermes"])).status).toBe(0);
  expect(listFiles(sandbox.home).filter((name) => name.endsWith(".tmp"))).toEqual([]);
});

test.skipIf(process.getuid() !== 0)("root leaves a user's files to that user (needs root)", async () => {
  const { cli, home } = createSandbox();
  const settings = write(join(home, ".claude/settings.json"), "{}");
  for (const path of [home, join(home, ".claude"), settings]) chownSync(path, 1234, 4321);
  await cli(HOOKS_ONLY);
  const owners = listFiles(home).map((name) => statSync(join(home, name)));
  expect(read(settings)).toContain("PreToolUse");
  expect(new Set(owners.map(({ uid, gid }) => `${uid}:${gid}`))).toEqual(new Set(["1234:4321"]));
});

test("a settings file keeps its hard links", async () => {
  const { cli, home } = createSandbox();
  linkSync(write(join(home, ".claude/settings.json"), "{}"), join(home, "link"));
  await cli(HOOKS_ONLY);
  expect(read(join(home, "link"))).toContain("PreToolUse");
});

test("what a link in the binary's place points at is neither replaced nor removed", async () => {
  const { cli, home, state } = createSandbox();
  mkdirSync(join(state, "bin"), { recursive: true });
  symlinkSync(write(join(home, "mine"), "mine"), join(state, "bin/tool-repair"));
  await cli(HOOKS_ONLY);
  await cli(["uninstall", "claude"]);
  expect(read(join(home, "mine"))).toBe("mine");
});
