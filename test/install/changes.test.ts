import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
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
    return [{ changes: [{ path, before, content: `${before}, ours` }] }];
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

const ATTEMPTS = 20;
const stagedFiles = ({ home }) => listFiles(home).filter((name) => name.endsWith(".tmp"));

/** Sends the signal as soon as the install has begun to write, and gives what the install said. */
async function interrupt({ env, state }, signal) {
  const child = spawn(BINARY, ["install", "hermes"], { env, stdio: ["ignore", "ignore", "pipe"] });
  const bin = join(state, "bin");
  const giveUp = Date.now() + 30_000;
  const isWriting = () => existsSync(bin) && readdirSync(bin).length > 0;
  while (!isWriting() && Date.now() < giveUp);
  child.kill(signal);
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  return { status, stderr };
}

/** On a busy machine a signal may come too late, so installs are started until one is cut short. */
async function interruptedInstall(signal, wasCutShort) {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const sandbox = createSandbox();
    const result = await interrupt(sandbox, signal);
    if (wasCutShort(result, sandbox)) return { ...result, sandbox };
    if (signal !== "SIGKILL") expect((await sandbox.cli(["install", "hermes"])).stdout).toContain("nothing changed");
    await removeSandboxes();
  }
  throw new Error(`${signal} interrupted none of ${ATTEMPTS} installs`);
}

test.each(["SIGINT", "SIGTERM", "SIGHUP"])(
  "%s stops an install, and leaves nothing",
  { timeout: 120_000 },
  async (signal) => {
    const { stderr, sandbox } = await interruptedInstall(signal, ({ status }) => status === 1);
    expect(stderr).toContain(`interrupted by ${signal}. Nothing was changed`);
    expect(listFiles(sandbox.home)).toEqual([]);
  },
);

test("the next install clears what a killed one staged", { timeout: 120_000 }, async () => {
  const { sandbox } = await interruptedInstall("SIGKILL", (_result, killed) => stagedFiles(killed).length > 0);
  expect((await sandbox.cli(["install", "hermes"])).status).toBe(0);
  expect(stagedFiles(sandbox)).toEqual([]);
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
