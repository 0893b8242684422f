// The resident engine of a plugin that runs on Node or Bun.
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { BLANK_BUN_VARIABLES, meansDisabled } from "../../config/environment.ts";
import type { CallDecision } from "../../session/decision.ts";
import { binaryPlaces } from "./binary-places.ts";
import { type CallRequest, readCallAnswer, requestLine } from "./messages.ts";
import { ResidentEngine, TIMEOUT_MILLISECONDS } from "./resident-engine.ts";

const findBinary = (): string | undefined => binaryPlaces(process.env, process.cwd()).find((path) => existsSync(path));
const processOptions = (): { env: NodeJS.ProcessEnv; windowsHide: true } => ({
  env: { ...process.env, ...BLANK_BUN_VARIABLES },
  windowsHide: true,
});

export const engine = new ResidentEngine((onOutput, onEnd) => {
  const binary = findBinary();
  if (binary === undefined) throw new Error("there is no binary");
  const child = spawn(binary, ["repair"], { ...processOptions(), stdio: ["pipe", "pipe", "ignore"] });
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

let hasTimedOut = false;

/** For a seam where the host does not wait for a promise. It costs a process of its own. */
export function beforeCallNow(request: CallRequest): CallDecision {
  const binary = findBinary();
  if (binary === undefined || engine.isSuspect || (hasTimedOut && !engine.isReady)) return readCallAnswer("", request);
  const { stdout, signal } = spawnSync(binary, ["repair"], {
    ...processOptions(),
    input: requestLine(request),
    encoding: "utf8",
    timeout: TIMEOUT_MILLISECONDS,
    killSignal: "SIGKILL",
    maxBuffer: Number.MAX_SAFE_INTEGER,
  });
  hasTimedOut = signal === "SIGKILL";
  return readCallAnswer(stdout ?? "", request);
}
