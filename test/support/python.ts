import { dirname, join } from "node:path";
import { BINARY, ROOT, run } from "./sandbox.ts";

/** The interpreter itself, since a version manager's shim needs the user's home. Empty if there is no Python. */
export const PYTHON = Bun.spawnSync([Bun.which("python3") ?? "false", "-c", "import sys; print(sys.executable)"])
  .stdout.toString()
  .trim();

/**
 * Runs Python with all its warnings shown, and with `tool_repair`, the plugin `hermes` and the binary within reach.
 * Bun's own variables are set too, and would break the binary if they were passed on.
 */
export function runPython(args, { env, cwd }) {
  return run(PYTHON, ["-B", "-W", "always", ...args], {
    cwd,
    env: {
      ...env,
      PATH: `${dirname(BINARY)}:${env.PATH}`,
      PYTHONPATH: `${join(ROOT, "hooks-config/hermes")}:${join(ROOT, "hooks-config")}`,
      BUN_BE_BUN: "1",
      BUN_OPTIONS: "--version",
    },
    timeout: 55_000,
  });
}
