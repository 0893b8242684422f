import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { platformHome } from "../../../src/hosts/hermes/profiles.ts";
import { createSandbox, listFiles, write } from "../../support/sandbox.ts";

afterEach(() => vi.unstubAllEnvs());

function withProfiles(root = ".hermes", active = "work") {
  const sandbox = createSandbox();
  for (const name of ["work", "play"]) mkdirSync(join(sandbox.home, root, "profiles", name), { recursive: true });
  write(join(sandbox.home, root, "active_profile"), `${active}\n`);
  return sandbox;
}

async function complaints(sandbox, env) {
  const { checks } = JSON.parse((await sandbox.cli(["doctor", "--json"], { env })).stdout);
  return checks
    .filter(({ name, status }) => status !== "ok" && name !== "last call")
    .map(({ name, status }) => `${status} ${name}`);
}

test.each([
  ["the active profile", ".hermes", undefined, [], ".hermes/profiles/work"],
  ["the profile asked for", ".hermes", undefined, ["--profile", "Play"], ".hermes/profiles/play"],
  ["the default profile", ".hermes", undefined, ["--profile", "default"], ".hermes"],
  ["the active profile under HERMES_HOME", "data", "~/data", [], "data/profiles/work"],
  ["the profile that HERMES_HOME names", "data", " $HOME/data/profiles/play ", [], "data/profiles/play"],
  ["a sibling of that profile", "data", "~/data/profiles/play", ["--profile", "work"], "data/profiles/work"],
  ["a HERMES_HOME that starts with ~", ".hermes", "~/other", [], "other"],
])("install and uninstall use %s", async (_title, root, named, flags, wanted) => {
  const sandbox = withProfiles(root);
  const env = named ? { HERMES_HOME: named } : {};
  const before = listFiles(join(sandbox.home, wanted));
  await sandbox.cli(["install", "hermes", ...flags], { env });
  expect(listFiles(sandbox.home).filter((path) => path.endsWith("plugin.yaml"))).toEqual([
    join(wanted, "plugins/tool-repair/plugin.yaml"),
  ]);
  expect(listFiles(sandbox.workspace)).toEqual([]);
  await sandbox.cli(["uninstall", "hermes", ...flags], { env });
  expect(listFiles(join(sandbox.home, wanted))).toEqual(before);
});

test.each([
  ["absent", "hermes profile create absent"],
  ["../up", "is not the name of a Hermes profile"],
])("install refuses the profile %s", async (name, reason) => {
  const sandbox = withProfiles();
  const { status, stderr } = await sandbox.cli(["install", "hermes", "--profile", name]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(reason)]);
  expect(existsSync(sandbox.state)).toBe(false);
});

test("on Windows the home is under LOCALAPPDATA", () => {
  vi.stubEnv("LOCALAPPDATA", "D:\\Local");
  expect(platformHome("win32")).toBe("D:\\Local\\hermes");
  vi.stubEnv("LOCALAPPDATA", " ");
  expect(platformHome("win32")).toMatch(/.\\AppData\\Local\\hermes$/);
});

test("doctor fails until the active profile has the plugin", async () => {
  const sandbox = withProfiles(".hermes", "default");
  await sandbox.cli(["install", "hermes"]);
  expect(await complaints(sandbox)).toEqual([]);
  write(join(sandbox.home, ".hermes/active_profile"), "work");
  expect(await complaints(sandbox)).toEqual(["fail profile"]);
  await sandbox.cli(["install", "hermes"]);
  expect(await complaints(sandbox)).toEqual([]);
});

test("doctor sees what else keeps Hermes from loading the plugin", async () => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", "hermes"]);
  expect(await complaints(sandbox, { HERMES_SAFE_MODE: "yes" })).toEqual(["fail disabled"]);
  expect(await complaints(sandbox, { HERMES_HOME: "~/.hermes" })).toEqual(["warn environment"]);
  for (const [plugins, wanted] of [
    [{ enabled: ["other"] }, ["fail disabled"]],
    [{ disabled: ["tool-repair"] }, ["fail disabled"]],
    [{ disabled: ["other"] }, []],
  ]) {
    write(join(sandbox.root, "config.yaml"), { plugins });
    expect(await complaints(sandbox, { HERMES_MANAGED_DIR: sandbox.root })).toEqual(wanted);
  }
});

test("the modules of another version's plugin are removed, and the user's own files are not", async () => {
  const sandbox = createSandbox();
  const folder = join(sandbox.home, ".hermes/plugins/tool-repair");
  await sandbox.cli(["install", "hermes"]);
  const files = { "__init__.py": "from .decisions import a\n", "decisions.py": "from .search import b\n" };
  for (const [name, text] of Object.entries({ ...files, "search.py": "", "mine.py": "" }))
    write(join(folder, name), text);
  await sandbox.cli(["install", "hermes"]);
  expect(listFiles(folder).filter((name) => /decisions|search/.test(name))).toEqual([]);
  await sandbox.cli(["uninstall", "hermes"]);
  expect(listFiles(folder)).toEqual(["mine.py"]);
});
