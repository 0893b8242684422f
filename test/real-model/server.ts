// Starts the llama.cpp server that `setup` has prepared.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { dataPath } from "../engine/shared-data.ts";
import { createSandbox, ROOT } from "../support/sandbox.ts";

export const FOLDER = join(ROOT, ".real-model");

/** Each model's build of the server, and its chat template. SmolLM2's is public data that lies beside the checkout. */
const MODELS = {
  smoke: { build: "smoke", template: join(import.meta.dirname, "smoke.jinja") },
  smollm2: { build: "benchmark", template: dataPath("smollm2-tools.jinja") },
  smollm3: { build: "benchmark", template: join(import.meta.dirname, "smollm3.jinja") },
};

const weightsOf = (model) => join(FOLDER, `${model}.gguf`);
export const isSetUp = (model) => existsSync(weightsOf(model)) && existsSync(MODELS[model].template);

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

/** With `ownTemplate` the model keeps the chat template of its file, which has no tools. */
export async function startLlamaServer(model, { parser = true, ownTemplate = false } = {}) {
  const { build, template } = MODELS[model];
  const port = await freePort();
  const args = [
    ...["--model", weightsOf(model), "--alias", model],
    ...["--host", "127.0.0.1", "--port", port, "--parallel", 1, "--ctx-size", 3072],
    ...["--threads", process.env.REAL_MODEL_THREADS ?? 1, "--temp", 0, "--seed", 1, "--jinja"],
    ...(ownTemplate ? [] : ["--chat-template-file", template]),
    ...(parser ? [] : ["--skip-chat-parsing"]),
  ];
  const child = spawn(join(FOLDER, build, "bin/llama-server"), args.map(String), {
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
