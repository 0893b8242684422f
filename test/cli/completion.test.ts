import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createSandbox, run, write } from "../support/sandbox.ts";

/** Types the line and a tab into an interactive shell, and gives what the line has become. */
async function completeAtTerminal(command, setUp, line, { env, workspace }) {
  let screen = "";
  const terminal = { cols: 200, data: (_terminal, bytes) => (screen += Buffer.from(bytes)) };
  const shell = Bun.spawn(command, { env: { ...env, TERM: "xterm" }, cwd: workspace, terminal });
  try {
    shell.terminal.write(`${setUp}; echo ready$((1+1))\r`);
    await expect.poll(() => screen, { timeout: 20_000 }).toContain("ready2");
    // Ctrl-A goes to the line's start, where `echo` turns it into output.
    shell.terminal.write(`${line}\t\x01echo got$((1+1)) \r`);
    await expect.poll(() => screen, { timeout: 20_000 }).toMatch(/got2 .*\r/);
    return /got2 (.*)/.exec(screen)[1].trim();
  } finally {
    shell.kill("SIGKILL");
    shell.terminal.close();
  }
}

const SHELLS = {
  bash: (script, line, sandbox) => completeAtTerminal(["bash", "--norc", "-i"], `. ${script}`, line, sandbox),
  zsh: (script, line, sandbox) =>
    completeAtTerminal(["zsh", "-f", "-i"], `bindkey -e; autoload compinit; compinit -uD; . ${script}`, line, sandbox),
  async fish(script, line, { env, workspace }) {
    const { stdout } = await run("fish", ["-c", `source ${script}; complete -C '${line}'`], { env, cwd: workspace });
    return line.replace(/\S*$/, stdout.match(/^[^\t\n]+/gm).join(" "));
  },
};

describe.each(Object.keys(SHELLS))("%s", (shell) => {
  test.skipIf(!Bun.which(shell)).for([
    ["unin", "uninstall"],
    ["install --dry-run dsh ope", "install --dry-run dsh opencode"],
    ["install --hoo", "install --hooks-only"],
    ["install --mode ob", "install --mode observe"],
    ["install --scope=pr", "install --scope=project"],
    ["schemas add --ser", "schemas add --server"],
    ["schemas add too", "schemas add tools.json"],
    ["config --config too", "config --config tools.json"],
    ["config set keepA", "config set keepArguments"],
  ])("completes %j (needs the shell)", async ([typed, completed]) => {
    const sandbox = createSandbox();
    write(join(sandbox.workspace, "tools.json"), "{}");
    const script = write(join(sandbox.root, "script"), (await sandbox.cli(["completion", shell])).stdout);
    expect(await SHELLS[shell](script, `tool-repair ${typed}`, sandbox)).toBe(`tool-repair ${completed}`);
  });
});
