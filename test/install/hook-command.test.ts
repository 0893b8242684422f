import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { dshRecords, RECORD, RECORD_SCHEMA } from "../support/logs.ts";
import {
  BINARY,
  createSandbox,
  listFiles,
  PATH_WITH_NODE,
  read,
  removeSandboxes,
  run,
  toLines,
  write,
} from "../support/sandbox.ts";

afterEach(removeSandboxes);

const SHELLS = { sh: ["-c"], bash: ["-c"], pwsh: ["-NoProfile", "-NonInteractive", "-Command"] };
const FAULT = JSON.stringify({ tool_name: "Read", tool_input: { path: "é.txt" } });
const ANSWERED = { status: 0, stdout: expect.stringMatching(/^\{.*file_path.*é\.txt.*\}\s*$/), stderr: "" };
const SILENT = { status: 0, stdout: "", stderr: "" };

const commandIn = (path) => JSON.parse(read(path)).hooks.PreToolUse[0].hooks[0].command;

describe.each(Object.keys(SHELLS))("under %s", (shell) => {
  const inShell = test.skipIf(!Bun.which(shell));
  const runHook = (sandbox, command, env = {}, input = FAULT) =>
    run(Bun.which(shell), [...SHELLS[shell], command], {
      cwd: sandbox.workspace,
      env: { ...sandbox.env, CLAUDE_PROJECT_DIR: sandbox.workspace, POWERSHELL_TELEMETRY_OPTOUT: "1", ...env },
      input,
    });

  inShell("a user's hook runs from an odd path, whatever Bun's variables say (needs the shell)", async () => {
    const sandbox = createSandbox();
    const state = join(sandbox.root, `it's ’a’ "b" $HOME #> [c] \`d`);
    await sandbox.cli(["install", "claude", "--hooks-only"], { env: { TOOL_REPAIR_HOME: state } });
    const command = commandIn(join(sandbox.home, ".claude/settings.json"));
    expect(await runHook(sandbox, command, { BUN_BE_BUN: "1", BUN_OPTIONS: "--preload=./a.js" })).toEqual(ANSWERED);
    await sandbox.cli(["uninstall", "claude"], { env: { TOOL_REPAIR_HOME: state } });
    expect(listFiles(join(sandbox.home, ".claude"))).toEqual([]);
  });

  inShell("a hook behind DSH's bridge runs, and is told of a moved home (needs the shell)", async () => {
    const sandbox = createSandbox();
    const home = join(sandbox.root, "it's $moved #>");
    write(join(home, "profiles/node_modules/@deepseek-ai/dsh-hooks-claude-code/package.json"), {});
    write(join(home, "profiles/node_modules/@deepseek-ai/dsh-hooks-claude-code/index.js"), "");
    write(join(home, "sessions/work/s1/session.jsonl"), toLines([dshRecords.tools({ [RECORD]: RECORD_SCHEMA })]));
    await sandbox.cli(["install", "dsh", "--bridge", "claude-code"], { env: { DSH_HOME: home, PATH: PATH_WITH_NODE } });
    const call = { session_id: "s1", tool_name: RECORD, tool_input: { label: "a", tags: "b" } };
    const { stdout } = await runHook(
      sandbox,
      commandIn(join(home, "tool-repair/hooks.json")),
      {},
      JSON.stringify(call),
    );
    expect(stdout).toContain("Corrected call");
  });

  inShell(
    "a project's hook finds the binary, never in the project, and is silent without (needs the shell)",
    async () => {
      const sandbox = createSandbox();
      const { workspace, root, state } = sandbox;
      await sandbox.cli(["install", "claude", "--hooks-only", "--scope", "project"]);
      const hook = (env) => runHook(sandbox, commandIn(join(workspace, ".claude/settings.json")), env);
      expect(await hook({ BUN_BE_BUN: "1" })).toEqual(ANSWERED);
      expect(await hook({ TOOL_REPAIR_HOME: "~/.tool-repair" })).toEqual(ANSWERED);

      rmSync(state, { recursive: true });
      for (const folder of [".", "bin"])
        chmodSync(write(join(workspace, folder, "tool-repair"), "#!/bin/sh\necho ran"), 0o755);
      const PATH = `:.:bin:${workspace}:${workspace}/bin:${sandbox.env.PATH}`;
      expect(await hook({ PATH, TOOL_REPAIR_HOME: "." })).toEqual(SILENT);

      mkdirSync(join(root, "on path"));
      symlinkSync(BINARY, join(root, "on path/tool-repair"));
      expect(await hook({ PATH: `${PATH}:${root}/on path` })).toEqual(ANSWERED);
    },
  );
});

test.each([[["claude"]], [["claude", "--hooks-only"]], [["opencode"]]])(
  "a project's wiring for %j is the same for everyone, and anyone can check or remove it",
  async (form) => {
    const [author, teammate] = [createSandbox(), createSandbox()];
    const inProject = (sandbox, args) => sandbox.cli([...args, "--scope", "project"], { cwd: author.workspace });
    await inProject(author, ["install", ...form]);
    expect((await author.cli(["doctor"])).stdout).not.toContain("FAIL");
    expect((await teammate.cli(["doctor"], { cwd: author.workspace })).status).toBe(1);
    expect((await inProject(teammate, ["install", ...form, "--dry-run"])).stdout).not.toContain(author.workspace);
    expect((await inProject(teammate, ["uninstall", form[0]])).stdout).toContain("Uninstalled");
    expect((await author.cli(["doctor", form[0]])).stdout).toContain("nothing is wired");
  },
);
