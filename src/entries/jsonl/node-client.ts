// Starts the binary for a plugin that runs on Node or Bun.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { BLANK_BUN_VARIABLES, meansDisabled } from "../../state/config/environment.ts";
import { binaryPaths, ResidentEngine } from "./resident-engine.ts";

export const engine = new ResidentEngine((onOutput, onEnd) => {
  const binary = binaryPaths(process.env, process.cwd()).find((path) => existsSync(path));
  if (binary === undefined) throw new Error("there is no binary");
  const env = { ...process.env, ...BLANK_BUN_VARIABLES };
  const child = spawn(binary, ["repair"], { env, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] });
  child.on("error", onEnd).on("exit", onEnd);
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", onOutput);
  // The child must not keep the host from exiting.
  for (const handle of [child, child.stdin, child.stdout]) (handle as Partial<Socket>).unref?.();
  return {
    send: (text) => child.stdin.write(text),
    kill(): void {
      child.kill("SIGKILL");
      child.stdout.destroy();
    },
  };
});

/** Whether the user has turned tool-repair off. The plugin then registers nothing. */
export const isDisabled = (): boolean => meansDisabled(process.env.TOOL_REPAIR_DISABLE);
