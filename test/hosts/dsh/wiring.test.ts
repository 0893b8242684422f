import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { createSandbox, listFiles, PATH_WITH_NODE, read, write } from "../../support/sandbox.ts";

async function failures(box, env) {
  const { checks } = JSON.parse((await box.cli(["doctor", "dsh", "--json"], { env })).stdout);
  return checks.filter(({ status }) => status === "fail").map(({ name, detail }) => `${name}: ${detail}`);
}

test.each(["c#", "100%", "why?"])("in a home named %s the row names a URL, and doctor insists", async (homeName) => {
  const box = createSandbox({ homeName });
  const [patch, plugin] = ["cordis.patch.yml", "tool-repair/plugin.mjs"].map((name) => join(box.home, ".dsh", name));
  await box.cli(["install", "dsh"]);
  expect(read(patch)).toContain(pathToFileURL(plugin).href);
  expect(await failures(box)).toEqual([]);

  write(patch, `- insert:\n    - id: tool-repair\n      name: ${JSON.stringify(plugin)}\n`);
  expect(await failures(box)).toEqual([expect.stringContaining("stops DSH from starting")]);
  await box.cli(["install", "dsh"]);
  expect(await failures(box)).toEqual([]);
  await box.cli(["uninstall", "dsh"]);
  expect(listFiles(join(box.home, ".dsh/tool-repair"))).toEqual([]);
});

describe("doctor, on whether a bridge's hook will find the log", () => {
  const SENDS_PATH = "export const pathOf = (persistence, header) => persistence.locate(header);";
  const LOG_ROW = "- id: session-persistence-jsonl\n";
  const MOVED = `${LOG_ROW}  config: { root: /elsewhere }\n`;

  async function installBridge(source, patches = "") {
    const box = createSandbox();
    const env = { DSH_HOME: join(box.root, "moved"), PATH: PATH_WITH_NODE };
    const bridge = join(env.DSH_HOME, "node_modules/@deepseek-ai/dsh-hooks-codex");
    write(join(bridge, "package.json"), { type: "module" });
    write(join(bridge, "index.js"), source);
    write(join(env.DSH_HOME, "profiles/web/cordis.patch.yml"), patches);
    expect((await box.cli(["install", "dsh", "--bridge", "codex"], { env })).stderr).toBe("");
    return { box, env, hooks: join(env.DSH_HOME, "tool-repair/hooks.json") };
  }

  test.each([
    ["a bridge that sends the path, with the logs moved", SENDS_PATH, MOVED, []],
    ["a bridge that does not", "", "", []],
    [
      "one that does not, with the root restated",
      "",
      `${LOG_ROW}  config:\n    root: !!js dshHomePath('sessions')\n`,
      [],
    ],
    ["one that does not, with the logs moved", "", MOVED, ["/elsewhere"]],
    ["no log at all", SENDS_PATH, `${LOG_ROW}  disabled: true\n`, ["no log is written"]],
  ])("%s", async (_name, source, patches, causes) => {
    const { box, env } = await installBridge(source, patches);
    expect(await failures(box, env)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  });

  test("a new binary renews the bridge's hooks, but not from another DSH_HOME", async () => {
    const { box, env, hooks } = await installBridge("");
    const current = read(hooks);
    const older = current.replaceAll("assist", "rewrite");
    write(hooks, older);
    for (const [variables, wanted] of [
      [{}, older],
      [env, current],
    ]) {
      write(join(box.state, "bin/tool-repair"), "old");
      expect((await box.cli(["install", "pi"], { env: variables })).stdout).not.toContain("warning");
      expect(read(hooks)).toBe(wanted);
    }
  });

  test("a command that does not name the moved home", async () => {
    const { box, env, hooks } = await installBridge("");
    write(hooks, read(hooks).replaceAll(/DSH_HOME=\S+ /g, ""));
    expect(await failures(box, env)).toEqual([expect.stringContaining("must start with DSH_HOME=")]);
  });
});
