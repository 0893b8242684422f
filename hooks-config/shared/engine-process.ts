import { spawn, spawnSync } from "node:child_process";
import { meansDisabled } from "../../src/config/disabled.ts";
import {
  BINARY,
  type EngineAnswer,
  type EngineRequest,
  readAnswer,
  requestLine,
  TIMEOUT_MILLISECONDS,
} from "./protocol.ts";

export function isDisabled(): boolean {
  return meansDisabled(process.env.TOOL_REPAIR_DISABLE);
}

/** Never rejects: a missing, crashed or slow engine lets the call through. */
export function askEngine(request: EngineRequest): Promise<EngineAnswer> {
  return new Promise<string>((resolve) => {
    const child = spawn(BINARY, ["repair"], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const chunks: Buffer[] = [];
    const finish = (): void => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    };
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      child.stdout.destroy();
      finish();
    }, TIMEOUT_MILLISECONDS);
    child.on("error", finish).on("close", finish);
    child.stdout.on("data", (chunk: Buffer) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(requestLine(request));
  })
    .catch(() => "")
    .then((stdout) => readAnswer(stdout, request));
}

/** For a seam where the host does not wait for a promise. */
export function askEngineNow(request: EngineRequest): EngineAnswer {
  const { stdout } = spawnSync(BINARY, ["repair"], {
    input: requestLine(request),
    encoding: "utf8",
    timeout: TIMEOUT_MILLISECONDS,
    killSignal: "SIGKILL",
    maxBuffer: Number.MAX_SAFE_INTEGER,
    windowsHide: true,
  });
  return readAnswer(stdout ?? "", request);
}
