// The release's npm packages, from a registry on loopback. Each user has an empty home, and only Node and npm.
import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSandbox, listFiles, ROOT, read, run, write } from "../support/sandbox.ts";
import { nodeAndNpmIn } from "./npm.ts";
import { startRegistry } from "./registry.ts";
import { PLATFORM, releaseFile } from "./release.ts";
import { expectHookAnswer, expectLibraryRepairs, expectProxyRepairs, PAYLOAD, startProxy, VERSION } from "./use.ts";

const PLATFORM_PACKAGE = `tool-repair-${PLATFORM}`;
const TARBALLS = [releaseFile(/^tool-repair-\d.*\.tgz$/), releaseFile(RegExp(`^${PLATFORM_PACKAGE}-.*\\.tgz$`))];
const TYPED_USE = `
import { type Outcome, repairToolCall, type Status } from "tool-repair";
const outcome: Outcome = repairToolCall({ tool: "t", arguments: {}, config: { mode: "block" } });
export const status: Status = outcome.status;
// @ts-expect-error Fails only if the declarations were found.
repairToolCall({ tool: "t", arguments: {}, config: { mode: "allow" } });
`;

const { PATH } = nodeAndNpmIn(join(createSandbox().root, "tools"));
let registry;

beforeAll(async () => {
  registry = await startRegistry(TARBALLS);
});
afterAll(() => registry.stop());

function newUser() {
  const box = createSandbox();
  const npmSettings = {
    npm_config_registry: registry.url,
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const options = { cwd: box.workspace, env: { ...box.env, PATH, ...npmSettings } };
  const runs = (command, args, { env, input = PAYLOAD } = {}) =>
    run(command, args, { ...options, input, env: { ...options.env, ...env } });
  const npm = async (...args) => expect(await runs("npm", args)).toMatchObject({ status: 0 });
  return { ...box, options, runs, npm };
}

/** Wires Claude Code's hooks, removes the folder that the command came from, and runs the hook. */
async function expectInstallOutlives(folder, user, [command, ...args]) {
  expect(await user.runs(command, [...args, "install", "claude-code", "--hooks-only"])).toMatchObject({ status: 0 });
  rmSync(folder, { recursive: true });
  const { hooks } = JSON.parse(read(join(user.home, ".claude/settings.json")));
  const hook = hooks.PreToolUse[0].hooks[0].command;
  expect(hook).toContain(join(user.state, "bin/tool-repair"));
  expectHookAnswer(await user.runs("/bin/sh", ["-c", hook], { env: { PATH: "" } }));
}

describe("npx", () => {
  test("goes from nothing to a repaired call without Bun, and Ctrl-C ends it all", async () => {
    const user = newUser();
    registry.downloads.length = 0;
    const proxy = await startProxy(["npx", "tool-repair", "proxy"], user.options);
    await expectProxyRepairs(proxy.url);
    expect(registry.downloads).toEqual(expect.arrayContaining(["tool-repair", PLATFORM_PACKAGE]));
    expect(registry.downloads.filter((name) => /bun|commander|chart|^ai$/.test(name))).toEqual([]);
    // A terminal signals the whole process group.
    process.kill(-proxy.pid, "SIGINT");
    await proxy.ended;
    await expect(fetch(proxy.url)).rejects.toThrow();

    await expectInstallOutlives(join(user.home, ".npm"), user, ["npx", "tool-repair"]);
  });

  test("does so with --ignore-scripts too, and SIGTERM to npx alone leaves no orphan", async () => {
    const proxy = await startProxy(["npx", "--ignore-scripts", "tool-repair", "proxy"], newUser().options);
    await expectProxyRepairs(proxy.url);
    process.kill(proxy.pid, "SIGTERM");
    await proxy.ended;
    await expect(fetch(proxy.url)).rejects.toThrow();
  });
});

describe("installed globally from the release's files", () => {
  let user;
  let prefix: string;
  let command: string;
  let platformFolder: string;

  beforeAll(async () => {
    user = newUser();
    prefix = join(user.root, "prefix");
    // Until the packages are published, no registry has them.
    const withoutUs = await startRegistry([]);
    await user.npm("install", "--global", "--prefix", prefix, "--registry", withoutUs.url, ...TARBALLS);
    await withoutUs.stop();
    command = join(prefix, "bin/tool-repair");
    platformFolder = join(prefix, "lib/node_modules", PLATFORM_PACKAGE);
  });

  test("the binary comes with the licences of what it contains", () => {
    expect(listFiles(platformFolder)).toContain("LICENSE");
    const notices = read(join(platformFolder, "THIRD-PARTY-NOTICES.txt"));
    expect(notices).toContain("JavaScriptCore");
    for (const name of ["ajv", "commander", "fast-uri"])
      expect(notices).toContain(read(join(ROOT, "node_modules", name, "LICENSE")).trim());
    expect(notices).not.toContain("vitest");
  });

  test("input, output and the exit status are passed on, an agent's status 2 included", async () => {
    expect((await user.runs(command, ["--version"])).stdout.trim()).toBe(VERSION);
    expectHookAnswer(await user.runs(command, ["check"]));
    expect(await user.runs(command, ["check"], { input: "" })).toMatchObject({ status: 1, stdout: "" });
    const agent = ["proxy", "--upstream", registry.url, "--", "sh", "-c", "cat; exit 2"];
    expect(await user.runs(command, agent, { input: "typed" })).toEqual({ status: 2, stdout: "typed", stderr: "" });
  });

  test.each([
    ["SIGINT", 0],
    ["SIGTERM", 0],
    ["SIGHUP", 129],
  ])("%s ends the proxy, and the launcher gives its status", async (signal, status) => {
    const proxy = await startProxy([command, "proxy"], user.options);
    process.kill(proxy.pid, signal);
    expect(await proxy.ended).toBe(status);
  });

  test("a proxy in the background outlives the script that started it", async () => {
    const env = { ...user.options.env, npm_lifecycle_event: "npx", npm_lifecycle_script: "another-program" };
    const proxy = await startProxy(["sh", "-c", '"$@" & wait', "sh", command, "proxy"], { ...user.options, env });
    process.kill(proxy.pid, "SIGKILL");
    // Several times the interval at which the launcher would look for its parent.
    await Bun.sleep(1000);
    await expectProxyRepairs(proxy.url);
  });

  test("Bun's variables neither break the command nor escape doctor", async () => {
    const env = { BUN_BE_BUN: "1", BUN_OPTIONS: "--preload=./missing.js" };
    expectHookAnswer(await user.runs(command, ["check"], { env }));
    expect((await user.runs(command, ["doctor"], { env })).stdout).toMatch(
      /BUN_OPTIONS is set[\s\S]*BUN_BE_BUN is set/,
    );
  });

  test("a binary that has lost its permission to execute still runs", async () => {
    chmodSync(join(platformFolder, "bin/tool-repair"), 0o644);
    expectHookAnswer(await user.runs(command, ["check"]));
  });

  test("the binary is found where packages are linked from a store, as pnpm does", async () => {
    const modules = dirname(platformFolder);
    const store = join(prefix, "store/node_modules");
    mkdirSync(store, { recursive: true });
    for (const name of ["tool-repair", PLATFORM_PACKAGE]) renameSync(join(modules, name), join(store, name));
    symlinkSync(join(store, "tool-repair"), join(modules, "tool-repair"));
    expectHookAnswer(await user.runs(command, ["check"]));
  });

  test("`install` wires a binary that outlives the package", () => expectInstallOutlives(prefix, user, [command]));
});

describe("in a project, with --omit=optional", () => {
  let user;
  let command: string;

  beforeAll(async () => {
    user = newUser();
    write(join(user.workspace, "package.json"), { private: true, type: "module" });
    await user.npm("install", "--omit=optional", "tool-repair");
    command = join(user.workspace, "node_modules/.bin/tool-repair");
  });

  const failure = (message) => ({ status: 1, stdout: "", stderr: expect.stringMatching(message) });

  test("the library imports under Node and Bun", async () => {
    for (const runtime of ["node", process.execPath])
      await expectLibraryRepairs(runtime, user.workspace, user.options.env);
  });

  test.each(["nodenext", "preserve"])("the declarations serve a strict consumer with module %s", async (module) => {
    write(join(user.workspace, "typed.ts"), TYPED_USE);
    const compilerOptions = { strict: true, noEmit: true, module, target: "es2022", lib: ["es2022"], types: [] };
    write(join(user.workspace, "tsconfig.json"), { compilerOptions, files: ["typed.ts"] });
    expect(await user.runs(join(ROOT, "node_modules/.bin/tsc"), [])).toMatchObject({ status: 0, stdout: "" });
  });

  test("the command says what is missing", async () => {
    const message = `^tool-repair: .* ${PLATFORM_PACKAGE}@${VERSION}, is missing.*--omit=optional.*\n$`;
    expect(await user.runs(command, ["check"])).toEqual(failure(message));
  });

  test("a platform without a binary is named", async () => {
    const preload = write(join(user.root, "arch.cjs"), 'Object.defineProperty(process, "arch", { value: "s390x" });');
    const result = await user.runs("node", ["--require", preload, command, "check"]);
    expect(result).toEqual(failure(/^tool-repair: there is no prebuilt binary for \w+-s390x;.*\n$/));
  });

  test.each([
    ["has another version", "0.0.1", "#!/bin/sh\n", `has version 0.0.1; install ${PLATFORM_PACKAGE}@${VERSION}\n$`],
    ["lacks its loader, as on musl", VERSION, "#!/lib/no-such-loader\n", /^tool-repair: cannot start .*glibc.*\n$/],
    ["exits with 2, which would block the call", VERSION, "#!/bin/sh\nexit 2\n", /^$/],
  ])("a binary that %s gives status 1", async (_title, version, program, message) => {
    const folder = dirname(write(join(user.workspace, "node_modules", PLATFORM_PACKAGE, "package.json"), { version }));
    write(join(folder, "bin/tool-repair"), program);
    expect(await user.runs(command, ["check"])).toEqual(failure(message));
  });
});
