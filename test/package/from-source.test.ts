// The package that is made from the sources and builds its own binary, with nothing but Node and npm on the PATH.
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createSandbox, listFiles, read, run, write } from "../support/sandbox.ts";
import { nodeAndNpmIn } from "./npm.ts";
import { CHECKOUT } from "./release.ts";
import { expectHookAnswer, expectLibraryRepairs, PAYLOAD } from "./use.ts";

const box = createSandbox();
const { PATH, npm } = nodeAndNpmIn(join(box.root, "tools"));
const project = dirname(write(join(box.root, "project/package.json"), { private: true, type: "module" }));
const command = join(project, "node_modules/.bin/tool-repair");
const dist = join(project, "node_modules/tool-repair/dist");

const runAsUser = (program, args, env = {}) =>
  run(program, args, { cwd: box.workspace, input: PAYLOAD, env: { ...box.env, PATH, ...env } });

const inDist = () => listFiles(dist).filter((name) => !name.includes("/"));
const removeBinary = () => rmSync(join(dist, "tool-repair"), { force: true });

/**
 * npm installs every development dependency in its clone of a git URL, which takes most of the time. This copy of the
 * checkout has only the one that builds the library. The release check installs from the checkout as it is.
 */
function leanRepository(folder) {
  const git = (...args) => execFileSync("git", args, { env: box.env });
  git("clone", "--quiet", CHECKOUT, folder);
  const manifest = JSON.parse(read(join(folder, "package.json")));
  const { typescript } = manifest.devDependencies;
  write(join(folder, "package.json"), { ...manifest, devDependencies: { typescript } });
  git("-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--all", "--message=Lean");
  return folder;
}

test("`npm pack` in a checkout takes the sources and the library, and none of its binaries", async () => {
  const [{ files }] = JSON.parse(await npm(CHECKOUT, "pack", "--dry-run", "--json", "--ignore-scripts"));
  const paths = files.map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining(["cli/main.ts", "scripts/build.ts", "dist/lib/index.js"]));
  expect(paths.filter((path) => /^dist\/(?!lib\/)/.test(path))).toEqual([]);
});

describe("from a git URL", () => {
  beforeAll(() => npm(project, "install", `git+file://${leanRepository(join(box.root, "repository"))}`));

  test("the library is ready", () => expectLibraryRepairs("node", project, { ...box.env, PATH }));

  test("no binary comes with it, and hooks that start at once each get a whole one", async () => {
    expect(inDist()).toEqual(["lib"]);
    write(join(box.workspace, "bunfig.toml"), 'preload = ["./missing.js"]\n');
    for (const result of await Promise.all([1, 2].map(() => runAsUser(command, ["check"])))) expectHookAnswer(result);
    expect(inDist()).toEqual(["lib", "tool-repair"]);
    expect(listFiles(box.workspace)).toEqual(["bunfig.toml"]);
  });

  test("`install` wires a copy of the binary, which needs nothing else", async () => {
    expect((await runAsUser(command, ["install", "claude-code", "--hooks-only"])).status).toBe(0);
    removeBinary();
    expectHookAnswer(await runAsUser(join(box.state, "bin/tool-repair"), ["check"], { PATH: "" }));
  });

  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

  test.skipIf(!canMount)("a read-only package builds into the state folder, once", async () => {
    const args = ["-rm", "sh", "-c", 'mount -t tmpfs -o ro none "$0" && "$1" check', dist, command];
    const builds = () =>
      listFiles(join(box.state, "builds")).map((name) => Bun.file(join(box.state, "builds", name)).lastModified);
    expectHookAnswer(await runAsUser("unshare", args));
    const first = builds();
    expectHookAnswer(await runAsUser("unshare", args));
    expect(first).toHaveLength(2);
    expect(builds()).toEqual(first);
  });

  test("without Bun it says so, with status 1", async () => {
    removeBinary();
    for (const name of ["@oven", "bun/bin"]) rmSync(join(project, "node_modules", name), { recursive: true });
    expect(await runAsUser(command, ["check"])).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/^tool-repair: cannot build.*optional.*\n$/),
    });
  });
});

// This takes a minute, so only `npm run release:check` does it.
test.runIf(process.env.RELEASE_CHECK)("globally, from a git URL that is packed first, with no script run", async () => {
  const { root } = createSandbox();
  const packed = await npm(root, "pack", "--silent", `git+file://${CHECKOUT}`);
  await npm(root, "install", "--global", "--ignore-scripts", "--prefix", root, `./${packed.trim()}`);
  expectHookAnswer(await runAsUser(join(root, "bin/tool-repair"), ["check"]));
});
