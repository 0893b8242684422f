import { appendFileSync, chmodSync, existsSync, lstatSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { afterEach, describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { createSandbox, listFiles, read, removeSandboxes, run, write } from "../support/sandbox.ts";

// Each install copies the binary.
afterEach(removeSandboxes);

const FORMS = [["claude-code"], ["claude-code", "--hooks-only"], ["dsh"], ["opencode"], ["hermes"]];
const stamps = (folder) =>
  listFiles(folder)
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, statSync(join(folder, name)).mtimeMs]);
const outsideState = (sandbox) => listFiles(sandbox.home).filter((name) => !name.startsWith(".tool-repair"));

test.each(FORMS.map((form) => [form]))(
  "%j: a dry run and a second install change nothing, and uninstall leaves nothing",
  async (form) => {
    const sandbox = createSandbox();
    expect((await sandbox.cli(["install", ...form, "--dry-run"])).stdout).toContain("would write");
    expect(listFiles(sandbox.home)).toEqual([]);

    expect((await sandbox.cli(["install", ...form])).status).toBe(0);
    const installed = stamps(sandbox.home);
    expect((await sandbox.cli(["install", ...form])).stdout).toContain("nothing changed");
    expect((await sandbox.cli(["uninstall", form[0], "--dry-run"])).stdout).toContain("would remove");
    expect(stamps(sandbox.home)).toEqual(installed);

    expect((await sandbox.cli(["uninstall", form[0]])).status).toBe(0);
    expect(outsideState(sandbox)).toEqual([]);
    expect(existsSync(join(sandbox.state, "bin"))).toBe(false);
    expect((await sandbox.cli(["uninstall", form[0]])).stdout).toContain("Not installed");
  },
);

const GUARD = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard.sh"}]}';
const SAVED = [
  {
    form: ["claude-code", "--hooks-only"],
    file: ".claude/settings.json",
    parse: (text) => parseJsonc(text.replace("\ufeff", "")),
    comment: "// later",
    texts: [
      "{}",
      '\ufeff{\r\n\t"model": "x"\r\n}\r\n',
      `{\n    // mine\n    "hooks": {\n        "PreToolUse": [\n            ${GUARD}, // mine too\n        ],\n    },\n    "big": 1400000000000000123\n}\n`,
    ],
  },
  {
    form: ["dsh"],
    file: ".dsh/cordis.patch.yml",
    parse: (text) => parseYaml(text, { logLevel: "silent" }),
    comment: "# later",
    texts: [
      "# mine\n[]\n",
      "\ufeff- id: a # mine\r\n  disabled: !!js process.platform === 'win32'",
      "---\n  - insert:\n    - id: a\n      name: b\n      config:\n        text: |\n          mine\n  # mine too\n...\n",
      '[{"id": "a", "config": {"b": !!js mine}}]\n',
    ],
  },
  {
    form: ["hermes"],
    file: ".hermes/config.yaml",
    parse: parseYaml,
    comment: "# later",
    texts: ["model: x # mine\nplugins:\n  enabled:\n  - other\nafter: 1\n", "plugins:\n  enabled: [other] # mine\n"],
  },
];

describe.each(SAVED)("$file", ({ form, file, parse, comment, texts }) => {
  test.each(texts)("keeps %j through install and uninstall", async (text) => {
    const sandbox = createSandbox();
    const path = write(join(sandbox.home, file), text);
    const expectKept = () => {
      for (const kept of text.match(/(?:#|\/\/) mine[\w ]*|!!js \w+|\d{19}|^\ufeff/g) ?? [])
        expect(read(path)).toContain(kept);
      if (text.includes("\r\n")) expect(read(path)).not.toMatch(/[^\r]\n/);
    };
    await sandbox.cli(["install", ...form]);
    expectKept();
    expect((await sandbox.cli(["doctor"])).stdout).not.toContain("FAIL");
    await sandbox.cli(["uninstall", form[0]]);
    expect(read(path)).toBe(text);

    // With an edit in between, our entries are cut out of the newer text.
    await sandbox.cli(["install", ...form]);
    appendFileSync(path, comment);
    await sandbox.cli(["uninstall", form[0]]);
    expect(parse(read(path))).toEqual(parse(text));
    expect(read(path)).toContain(comment);
    expectKept();
  });
});

test.each([
  [["claude-code", "--hooks-only"], ".claude/settings.json", '{\n  "a": 1\n  "b": 2}', "line 3"],
  [["claude-code", "--hooks-only"], ".claude/settings.json", '{"hooks": []}', '"hooks" is not an object'],
  [["claude-code", "--hooks-only"], ".claude/settings.json", Buffer.from("\ufeff{}", "utf16le"), "UTF-16"],
  [["dsh"], ".dsh/cordis.patch.yml", "- a: [1\n- b", "line 2"],
  [["dsh"], ".dsh/cordis.patch.yml", "insert: []", "not a list"],
  [["dsh"], ".dsh/cordis.patch.yml", "- insert: [{id: tool-repair, name: other}]", "did not write"],
  [["hermes"], ".hermes/config.yaml", "plugins: 3", '"plugins" is not a mapping'],
  [["opencode"], ".config/opencode/plugins/tool-repair.js", "export const Other = 1;", "not written by tool-repair"],
])("%j writes nothing over an unusable %s", async (form, file, content, cause) => {
  const sandbox = createSandbox();
  write(join(sandbox.home, file), content);
  const before = stamps(sandbox.home);
  const { status, stderr } = await sandbox.cli(["install", ...form]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
  await sandbox.cli(["uninstall", form[0]]);
  expect(stamps(sandbox.home)).toEqual(before);
});

test.each([
  [["dsh", "--bridge", "claude-code"], "cannot be resolved"],
  [["dsh", "--scope", "project"], "does not apply to dsh"],
  [["dsh", "--profile", "../x"], "not a profile name"],
  [["dsh", "--profile", "typo"], 'no profile "typo"'],
  [["opencode", "--hooks-only"], "does not apply to opencode"],
  [["vim"], "Allowed choices"],
])("install %j is refused", async (args, cause) => {
  const sandbox = createSandbox();
  expect(await sandbox.cli(["install", ...args])).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(listFiles(sandbox.home)).toEqual([]);
});

test("a settings file keeps its symlink and mode, and has a private backup", async () => {
  const sandbox = createSandbox();
  const real = write(join(sandbox.root, "dotfiles/settings.json"), '{"a": 1}');
  chmodSync(real, 0o664);
  const link = join(sandbox.home, ".claude/settings.json");
  mkdirSync(join(link, ".."));
  symlinkSync(real, link);
  const { stdout } = await sandbox.cli(["install", "claude-code", "--hooks-only"]);
  const backup = /backup: (.*)\)/.exec(stdout)[1];
  expect([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777, statSync(backup).mode & 0o777]).toEqual([
    true,
    0o664,
    0o600,
  ]);
  expect([read(backup), read(real)]).toEqual(['{"a": 1}', expect.stringContaining("PostToolBatch")]);
});

test("the wired command runs from a path with quotes, and follows the config unless --mode was given", async () => {
  const sandbox = createSandbox({ homeName: `a 'b' "c" $HOME` });
  const answerAfter = async (...args) => {
    await sandbox.cli(["install", "claude-code", "--hooks-only", ...args]);
    const groups = JSON.parse(read(join(sandbox.home, ".claude/settings.json"))).hooks.PreToolUse;
    expect(groups).toHaveLength(1);
    const input = JSON.stringify({ tool_name: "Read", tool_input: { path: "a" } });
    return (await run("/bin/sh", ["-c", groups[0].hooks[0].command], { env: sandbox.env, input })).stdout;
  };
  expect(await answerAfter()).toContain("updatedInput");
  sandbox.configure({ mode: "observe" });
  expect(await answerAfter()).toBe("");
  expect(await answerAfter("--mode", "block")).toContain("deny");
});

test("one form replaces the other, and the binary stays while any host uses it", async () => {
  const sandbox = createSandbox();
  for (const form of [["claude-code"], ["claude-code", "--hooks-only"], ["opencode"]])
    await sandbox.cli(["install", ...form]);
  expect(listFiles(join(sandbox.home, ".claude"))).toEqual(["settings.json"]);
  await sandbox.cli(["install", "claude-code"]);
  expect(existsSync(join(sandbox.home, ".claude/settings.json"))).toBe(false);
  await sandbox.cli(["uninstall", "claude-code"]);
  expect((await sandbox.cli(["doctor"])).status).toBe(0);
});

test.each([
  ["claude-code", "CLAUDE_CONFIG_DIR", "skills/tool-repair/hooks/register.js"],
  ["dsh", "DSH_HOME", "cordis.patch.yml"],
  ["opencode", "XDG_CONFIG_HOME", "opencode/plugins/tool-repair.js"],
  ["hermes", "HERMES_HOME", "plugins/tool-repair/plugin.yaml"],
])("%s honours %s", async (host, variable, file) => {
  const sandbox = createSandbox();
  await sandbox.cli(["install", host], { env: { [variable]: join(sandbox.root, "elsewhere") } });
  expect(listFiles(join(sandbox.root, "elsewhere"))).toContain(file);
  expect(outsideState(sandbox)).toEqual([]);
});

test("an old bash+jq repair hook is pointed out and left in place", async () => {
  const sandbox = createSandbox();
  write(join(sandbox.home, "pre_tool_use.sh"), "# Repairs nulls\njq .tool_input\n");
  const commands = ["bash ~/pre_tool_use.sh", "jq .tool_name >> log"].map((command) => ({ type: "command", command }));
  const path = write(join(sandbox.home, ".claude/settings.json"), { hooks: { PreToolUse: [{ hooks: commands }] } });
  const { stdout } = await sandbox.cli(["install", "claude-code"]);
  expect(stdout.match(/bash\+jq repair hook.*/g)).toEqual([expect.stringContaining("pre_tool_use.sh")]);
  expect(read(path)).toContain("pre_tool_use.sh");
});

describe("an install of version 0.1.0", () => {
  const MINE = '{"model": "x"}';
  const sha256 = (text) => new Bun.CryptoHasher("sha256").update(text).digest("hex");

  function installRelease() {
    const sandbox = createSandbox();
    const folder = join(sandbox.home, ".claude");
    const command = `'${write(join(sandbox.state, "bin/tool-repair"), "old")}' check --host claude-code --default-mode rewrite`;
    const group = [{ matcher: "*", hooks: [{ type: "command", command, timeout: 10 }] }];
    const hooks = { PreToolUse: group, PostToolUse: group, PostToolBatch: group };
    const path = write(join(folder, "settings.json"), { model: "x", hooks });
    const settings = { before: MINE, after: sha256(read(path)) };
    const receipt = { version: 1, host: "claude-code", folder, createdFolders: [], settings };
    write(join(sandbox.state, `installs/claude-code-${sha256(folder).slice(0, 16)}.json`), receipt);
    return { ...sandbox, path };
  }

  test("is uninstalled", async () => {
    const { cli, path, state } = installRelease();
    await cli(["uninstall", "claude-code"]);
    expect([read(path), existsSync(join(state, "bin"))]).toEqual([MINE, false]);
  });

  test("is renewed by an install for another host", async () => {
    const { cli, path } = installRelease();
    expect((await cli(["install", "pi"])).stdout).toContain("Renewed for claude-code");
    expect(read(path)).not.toMatch(/rewrite|"PostToolUse"/);
    await cli(["uninstall", "claude-code"]);
    expect(read(path)).toBe(MINE);
  });

  test.each([
    ["as it was left", ""],
    ["edited since", "\n"],
  ])("is upgraded, %s", async (_title, edit) => {
    const { cli, path } = installRelease();
    appendFileSync(path, edit);
    expect((await cli(["install", "claude-code", "--hooks-only"])).stdout).not.toContain("warning");
    expect(read(path)).not.toMatch(/rewrite|"PostToolUse"/);
    await cli(["uninstall", "claude-code"]);
    expect(JSON.parse(read(path))).toEqual({ model: "x" });
  });
});
