// Installs the package outside the checkout, with nothing but Node and npm on the PATH.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createSandbox, listFiles, ROOT, read, run, write } from "../support/sandbox.ts";
import { nodeAndNpmIn } from "./npm.ts";

const PAYLOAD = read(join(ROOT, "examples/payload.json"));
const USE_LIBRARY = `
import { repairToolCall } from "tool-repair";
const schema = { properties: { files: { type: "array", items: { enum: ["a.ts", {}] } }, id: { pattern: "^(\\\\w+-?)+$" } } };
const outcome = repairToolCall({ tool: "stage", arguments: "{files: 'a.ts', id: '${"a".repeat(40)}'}", schema });
console.log(outcome.status, JSON.parse(outcome.arguments).files.length);
`;
const TYPED_USE = `
import { type Outcome, repairToolCall, type Status } from "tool-repair";
const outcome: Outcome = repairToolCall({ tool: "t", arguments: {}, config: { mode: "block" } });
export const status: Status = outcome.status;
// @ts-expect-error Fails only if the declarations were found.
repairToolCall({ tool: "t", arguments: {}, config: { mode: "allow" } });
`;

const box = createSandbox();
const repository = join(box.root, "repository");
const tools = join(box.root, "tools");
const { PATH, npm } = nodeAndNpmIn(tools);
let tarball: string;

async function installInto(name, ...args) {
  const project = dirname(write(join(box.root, name, "package.json"), { private: true, type: "module" }));
  await npm(project, "install", ...args);
  return { project, command: join(project, "node_modules/.bin/tool-repair") };
}

/** The launcher's own choice of build takes ten times as long as bytecode, so only the tests that need it get it. */
const USUAL_BUILD = { TOOL_REPAIR_BUILD: "" };

function runAsUser(command, args, options = {}) {
  const env = { ...box.env, PATH, TOOL_REPAIR_BUILD: "bytecode", ...options.env };
  return run(command, args, { cwd: box.workspace, input: PAYLOAD, ...options, env });
}

function expectAnswer({ status, stdout, stderr }) {
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason).toContain(
    '{"file_path":"/project/README.md","offset":40}',
  );
}

async function expectLibrary(project, runtime = join(tools, "node")) {
  const result = await runAsUser(runtime, [write(join(project, "use.mjs"), USE_LIBRARY)], { cwd: project });
  expect(result).toEqual({ status: 0, stdout: "repaired 1\n", stderr: "" });
}

beforeAll(async () => {
  // A copy of the working tree, so that uncommitted changes are tested and nothing built comes along.
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const file of listed.toString().split("\0"))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  const git = (...args) => execFileSync("git", args, { cwd: repository, env: box.env });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Snapshot");
  symlinkSync(join(ROOT, "node_modules"), join(repository, "node_modules"));
  write(join(repository, "dist/tool-repair"), "built for one platform, and not to be packed");
  tarball = join(repository, (await npm(repository, "pack", "--silent")).trim());
});

describe("from the tarball, with no install script run", () => {
  let project: string;
  let command: string;
  let dist: string;

  beforeAll(async () => {
    ({ project, command } = await installInto("from-tarball", "--ignore-scripts", tarball));
    dist = join(project, "node_modules/tool-repair/dist");
  });

  const inDist = () => listFiles(dist).filter((name) => !name.includes("/"));

  test("no binary comes with it, and hooks that start at once each get a whole one", async () => {
    expect(inDist()).toEqual(["lib"]);
    write(join(box.workspace, "bunfig.toml"), 'preload = ["./missing.js"]\n');
    for (const result of await Promise.all([1, 2, 3].map(() => runAsUser(command, ["check"])))) expectAnswer(result);
    expect(inDist()).toEqual(["lib", "tool-repair"]);
    expect(listFiles(box.workspace)).toEqual(["bunfig.toml"]);
    expectAnswer(await runAsUser(join(dist, "tool-repair"), ["check"], { env: { PATH: "" } }));
  });

  test("the version and the exit status are passed on", async () => {
    expect((await runAsUser(command, ["--version"])).stdout.trim()).toBe(
      JSON.parse(read(join(ROOT, "package.json"))).version,
    );
    expect(await runAsUser(command, ["check"], { input: "" })).toMatchObject({ status: 1, stdout: "" });
  });

  test("Bun's variables neither break the command nor escape doctor", async () => {
    const env = { BUN_BE_BUN: "1", BUN_OPTIONS: "--preload=./missing.js" };
    expectAnswer(await runAsUser(command, ["check"], { env }));
    expect((await runAsUser(command, ["doctor"], { env })).stdout).toMatch(
      /BUN_OPTIONS is set[\s\S]*BUN_BE_BUN is set/,
    );
  });

  test("the library imports under Node and Bun", async () => {
    await expectLibrary(project);
    await expectLibrary(project, process.execPath);
  });

  test.each(["nodenext", "preserve"])("the declarations serve a strict consumer with module %s", async (module) => {
    write(join(project, "typed.ts"), TYPED_USE);
    const compilerOptions = { strict: true, noEmit: true, module, target: "es2022", lib: ["es2022"], types: [] };
    write(join(project, "tsconfig.json"), { compilerOptions, files: ["typed.ts"] });
    const result = await runAsUser(join(ROOT, "node_modules/.bin/tsc"), ["-p", project]);
    expect(result).toMatchObject({ status: 0, stdout: "" });
  });

  test("it still builds where the project's packages upset the types", async () => {
    rmSync(join(dist, "tool-repair"), { force: true });
    write(join(project, "node_modules/@types/bun/index.d.ts"), "export {};");
    expectAnswer(await runAsUser(command, ["check"], { env: USUAL_BUILD }));
  });

  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

  test.skipIf(!canMount)("a read-only package builds into the state folder, once", async () => {
    rmSync(join(dist, "tool-repair"), { force: true });
    const script = 'mount -t tmpfs -o ro none "$0" && "$1" check';
    const builds = () =>
      listFiles(join(box.state, "builds")).map((name) => Bun.file(join(box.state, "builds", name)).lastModified);
    expectAnswer(await runAsUser("unshare", ["-rm", "sh", "-c", script, dist, command]));
    const first = builds();
    expectAnswer(await runAsUser("unshare", ["-rm", "sh", "-c", script, dist, command]));
    expect(first).toHaveLength(2);
    expect(builds()).toEqual(first);
  });

  test.each([
    [
      "a binary that exits with 2",
      () => Bun.$`chmod +x ${write(join(dist, "tool-repair"), "#!/bin/sh\nexit 2\n")}`,
      /^$/,
    ],
    ["a binary that cannot start", () => write(join(dist, "tool-repair"), ""), /^tool-repair: cannot start.*\n$/],
    [
      "no Bun",
      () => rmSync(join(project, "node_modules/@oven"), { recursive: true }),
      /^tool-repair: cannot build.*optional.*\n$/,
    ],
  ])("%s gives status 1", async (_name, damage, message) => {
    rmSync(join(dist, "tool-repair"), { force: true });
    await damage();
    expect(await runAsUser(command, ["check"])).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});

test("from a git URL", async () => {
  const { project, command } = await installInto("from-git", `git+file://${repository}`);
  expectAnswer(await runAsUser(command, ["check"]));
  await expectLibrary(project);
});

test("globally, from a git URL that is packed first", async () => {
  const { root } = createSandbox();
  const packed = await npm(root, "pack", "--silent", `git+file://${repository}`);
  await npm(root, "install", "--global", "--prefix", root, `./${packed.trim()}`);
  expectAnswer(await runAsUser(join(root, "bin/tool-repair"), ["check"]));
});

test("globally, install wires in a native binary that outlives the package", async () => {
  const user = createSandbox();
  const prefix = join(user.root, "prefix");
  await npm(user.root, "install", "--global", "--prefix", prefix, tarball);
  const command = join(prefix, "bin/tool-repair");
  expectAnswer(await runAsUser(command, ["check"], { env: { ...user.env, ...USUAL_BUILD } }));
  expect((await runAsUser(command, ["install", "claude-code", "--hooks-only"], { env: user.env })).status).toBe(0);
  rmSync(prefix, { recursive: true });
  const wired = join(user.state, "bin/tool-repair");
  expect(read(join(user.home, ".claude/settings.json"))).toContain(wired);
  expectAnswer(await runAsUser(wired, ["check"], { env: { ...user.env, PATH: "" } }));
});
