import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import {
  BINARY,
  createSandbox,
  listFiles,
  parseLines,
  read,
  removeSandboxes,
  toLines,
  write,
} from "../support/sandbox.ts";
import HOME_OF_0_3_0 from "./home-0.3.0.json";

afterEach(removeSandboxes);

const sha256 = (text) => new Bun.CryptoHasher("sha256").update(text).digest("hex");
const makeBinaryOld = ({ state }) => write(join(state, "bin/tool-repair"), "old");
const wiringIn = (path) => JSON.parse(/\{.*\}/.exec(read(path))[0]);

/** The fixture is a home in which 0.3.0 was used, with its binary and the plugins' code left out. */
function homeOfRelease() {
  const sandbox = createSandbox();
  const settingsFiles = { "claude-code": "settings.json", dsh: "cordis.patch.yml", hermes: "config.yaml" };
  const files = Object.entries(HOME_OF_0_3_0).map(([path, text]) => [
    path,
    text.replaceAll("/home/user", sandbox.home),
  ]);
  for (const [path, text] of files) if (!path.includes("installs/")) write(join(sandbox.home, path), text);
  // A receipt's name and its hash of the settings both depend on where the home is.
  for (const [, text] of files.filter(([path]) => path.includes("installs/"))) {
    const receipt = JSON.parse(text);
    if (receipt.settings) receipt.settings.after = sha256(read(join(receipt.folder, settingsFiles[receipt.host])));
    const name = `${receipt.host}-${sha256(receipt.folder).slice(0, 16)}.json`;
    write(join(sandbox.state, "installs", name), JSON.stringify(receipt));
  }
  makeBinaryOld(sandbox);
  return { ...sandbox, project: join(sandbox.home, "project") };
}

describe("what version 0.3.0 stored", () => {
  test("its config, schemas and telemetry are read whole", async () => {
    const { cli } = homeOfRelease();
    const printed = async (...args) => JSON.parse((await cli([...args, "--json"])).stdout);
    expect((await printed("config")).settings).toMatchObject({
      ignoreTools: { value: ["mcp__legacy__*"] },
      dropOptionalNulls: { from: "file" },
      keepArguments: { value: true },
    });
    expect(await printed("schemas", "list")).toMatchObject([
      { tool: "deploy", host: null },
      { tool: "mcp__db__query", host: "claude-code" },
    ]);
    expect(await printed("stats")).toMatchObject({
      skippedLines: 0,
      total: { calls: 4, faults: 3, repairedInPlace: 2, blocked: 1 },
      events: { stalls: 1, nudges: 1 },
    });
    const input = toLines([{ tool: "deploy", arguments: { env: "a", tags: "x" } }]);
    expect(JSON.parse((await cli(["repair"], { input })).stdout).arguments).toBe('{"target":"a","tags":["x"]}');
  });

  test("one install renews all its installs, and uninstall then restores the user's files", async () => {
    const { cli, home, state, project } = homeOfRelease();
    const dshPlugin = join(home, ".dsh/profiles/web/tool-repair/plugin.mjs");
    const old = read(dshPlugin);
    expect((await cli(["install", "opencode", "--dry-run"])).stdout).toContain(`would update ${dshPlugin}`);
    expect(read(dshPlugin)).toBe(old);

    const { stdout } = await cli(["install", "opencode"]);
    expect(stdout.match(/(?<=Renewed for )(dsh|hermes|pi)/g)).toEqual(["dsh", "hermes", "pi"]);
    expect(wiringIn(dshPlugin).mode).toBe("block");
    expect(wiringIn(join(project, ".pi/extensions/tool-repair.js"))).not.toHaveProperty("binary");
    const { checks } = JSON.parse((await cli(["doctor", "--json"], { cwd: project })).stdout);
    expect(checks.filter(({ status }) => status === "fail")).toEqual([]);
    const probed = checks.filter(({ name }) => name === "probe").map(({ host }) => host);
    expect(probed).toEqual(["claude-code", "dsh", "opencode", "hermes", "pi"]);

    for (const flags of [["--all"], ["dsh", "--profile", "web"], ["pi", "--scope", "project"]])
      await cli(["uninstall", ...flags], { cwd: project });
    const left = listFiles(home).filter((path) => !path.startsWith(".tool-repair"));
    expect(left).toEqual([".claude", ".claude/settings.json", ".hermes", ".hermes/config.yaml", "project"]);
    expect([read(join(home, left[1])), read(join(home, left[3])), existsSync(join(state, "bin"))]).toEqual([
      '{\n\t"model": "mine"\n}\n',
      "model: mine # kept\n",
      false,
    ]);
  });

  test("a renewal keeps what the user has turned off, narrowed or deleted", async () => {
    const { cli, home, project } = homeOfRelease();
    const settings = join(home, ".claude/settings.json");
    const edited = [
      write(join(home, ".hermes/config.yaml"), "plugins: {enabled: []}\n"),
      write(settings, read(settings).replaceAll('"matcher": "*"', '"matcher": "Read"')),
    ];
    const before = edited.map(read);
    rmSync(join(project, ".pi/extensions"), { recursive: true });
    expect((await cli(["install", "opencode"])).stdout).toContain("Renewed for hermes");
    expect([edited.map(read), listFiles(join(project, ".pi"))]).toEqual([before, []]);
  });

  test("an install that cannot be renewed is named, and the others are still renewed", async () => {
    const { cli, home } = homeOfRelease();
    const blocked = join(home, ".hermes/plugins/tool-repair/plugin.yaml");
    rmSync(blocked);
    mkdirSync(blocked);
    const { status, stdout } = await cli(["install", "opencode"]);
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Renewed for pi.*warning: not renewed for hermes/s)]);
  });
});

test("other installs are renewed only when the binary is replaced, wherever their variables put them", async () => {
  const sandbox = createSandbox();
  const moved = join(sandbox.root, "elsewhere");
  await sandbox.cli(["install", "claude-code"], { env: { CLAUDE_CONFIG_DIR: moved } });
  const plugin = join(moved, "skills/tool-repair/hooks/register.js");
  const current = read(plugin);
  appendFileSync(plugin, "// another version");
  await sandbox.cli(["install", "pi"]);
  expect(read(plugin)).not.toBe(current);
  makeBinaryOld(sandbox);
  await sandbox.cli(["install", "pi"]);
  expect([read(plugin), existsSync(join(sandbox.home, ".claude"))]).toEqual([current, false]);
});

describe("a plugin's calls", () => {
  const cutOff = { host: "claude-code", session: "s", tool: "Read", arguments: '{"file_path":"/a', cutOff: true };

  async function answersAfter(firstLines) {
    const sandbox = createSandbox();
    const { stdout } = await sandbox.cli(["repair"], { input: toLines([...firstLines, cutOff, cutOff]) });
    return { answers: parseLines(stdout).slice(firstLines.length), records: sandbox.telemetry() };
  }

  test.each([{ pluginVersion: "99.0.0" }, {}])("get no decision and one notice after the greeting %j", async (line) => {
    const { answers, records } = await answersAfter([line]);
    expect(answers.map(({ action, notice }) => [action, notice])).toEqual([
      [undefined, expect.stringMatching(/another version.*`tool-repair install claude-code`/)],
      [undefined, undefined],
    ]);
    expect(records).toEqual([]);
  });

  test("are checked if it has this version, was copied by hand, or is the user's own", async () => {
    const pluginVersion = (await createSandbox().cli(["--version"])).stdout.trim();
    for (const firstLines of [[{ pluginVersion }], [{ pluginVersion: null }], []])
      expect((await answersAfter(firstLines)).answers[0].action).toBe("blocked");
  });
});

test("a binary of the same size is replaced if one byte of it differs", async () => {
  const { cli, state } = createSandbox();
  await cli(["install", "pi"]);
  const [original, edited] = [readFileSync(BINARY), readFileSync(BINARY)];
  edited[edited.length >> 1] ^= 1;
  const path = write(join(state, "bin/tool-repair"), edited);
  await cli(["install", "pi"]);
  expect(readFileSync(path).equals(original)).toBe(true);
  expect((await cli(["install", "pi"])).stdout).toContain("nothing changed");
});
