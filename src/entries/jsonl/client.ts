// The resident engine of a plugin that runs on Node or Bun.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { BLANK_BUN_VARIABLES, meansDisabled } from "../../state/config/environment.ts";
import { binaryPlaces } from "./binary-places.ts";
import { ResidentEngine } from "./resident-engine.ts";

export const engine = new ResidentEngine((onOutput, onEnd) => {
  const binary = binaryPlaces(process.env, process.cwd()).find((path) => existsSync(path));
  if (binary === undefined) throw new Error("there is no binary");
  const env = { ...process.env, ...BLANK_BUN_VARIABLES };
  const child = spawn(binary, ["repair"], { env, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] });
  child.on("error", onEnd).on("exit", onEnd);
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", onOutput);
  // The host must be free to exit.
  for (const handle of [child, child.stdin, child.stdout]) (handle as Partial<Socket>).unref?.();
  return {
    send: (text) => child.stdin.write(text),
    kill(): void {
      child.kill("SIGKILL");
      child.stdout.destroy();
    },
  };
});

export function isDisabled(): boolean {
  return meansDisabled(process.env.TOOL_REPAIR_DISABLE);
}
