// Starts the llama.cpp server that `setup` has prepared.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSandbox, ROOT } from "../support/sandbox.ts";

export const FOLDER = join(ROOT, ".real-model");

/** `kind` is `smoke` or `benchmark`. */
export const isSetUp = (kind) => existsSync(join(FOLDER, `${kind}.gguf`));

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

/** With `ownTemplate` the model keeps the chat template of its file, which has no tools. */
export async function startLlamaServer(kind, { parser = true, ownTemplate = false } = {}) {
  const port = await freePort();
  const args = [
    ...["--model", join(FOLDER, `${kind}.gguf`), "--alias", kind === "smoke" ? "smollm2" : "smollm3"],
    ...["--host", "127.0.0.1", "--port", port, "--parallel", 1, "--ctx-size", 3072],
    ...["--threads", process.env.REAL_MODEL_THREADS ?? 1, "--temp", 0, "--seed", 1, "--jinja"],
    ...(ownTemplate ? [] : ["--chat-template-file", join(import.meta.dirname, `${kind}.jinja`)]),
    ...(parser ? [] : ["--skip-chat-parsing"]),
  ];
  const child = spawn(join(FOLDER, kind, "bin/llama-server"), args.map(String), {
    env: createSandbox().env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-2000)));
  const closed = once(child, "close");
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`llama-server has ended:\n${log}`);
    await sleep(200);
  }
  return {
    url,
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
