import { join } from "node:path";
import { BINARY, createSandbox, MCP_SERVER, ROOT, readLines, run } from "../../support/sandbox.ts";
import { conversation } from "./conversation.ts";
import { startScriptedModel } from "./scripted-model.ts";

export const HOST_MODULES = join(ROOT, "test/real-hosts/packages/node_modules");
export const HOST_BIN = join(HOST_MODULES, ".bin");
export const NODE = join(HOST_BIN, "node");

/** Command hooks read the host's log, which a host flushes late. A real model never answers sooner. */
export const LOG_FLUSH_MS = 250;

/** A sandbox that has the pinned hosts on its PATH. */
export function createHostSandbox(options) {
  const sandbox = createSandbox(options);
  sandbox.env.PATH = `${HOST_BIN}:${sandbox.env.PATH}`;
  // The hosts that run on Node start faster once their code has been compiled.
  sandbox.env.NODE_COMPILE_CACHE = join(HOST_MODULES, ".cache/node");
  return { ...sandbox, mcpLog: join(sandbox.root, "mcp-calls.jsonl") };
}

/** A host's names for the same tools. `mcp` is the demo server's tool. */
export const dialectOf = ({ dialect }) => ({ ...dialect, mcp: dialect.mcpTool("demo", "record") });

export const demoServer = (sandbox) => ({ command: NODE, args: [MCP_SERVER, sandbox.mcpLog] });

/**
 * Runs a host against the scripted model until it ends. Beside the model's own options, a script may have:
 * - `model`, `env`, and what the host's launcher reads;
 * - `servers`: MCP servers as `{NAME: {command, args, env?}}`; the default is `demo`;
 * - `proxy`: further flags for `tool-repair proxy`, which then runs the host;
 * - `runUnder`: a command that is given the host's as its further arguments;
 * - `mayFail`: the host's exit status is left to the test.
 */
export async function play(launcher, sandbox, script) {
  const model = await startScriptedModel({
    replyDelayMs: launcher.replyDelayMs,
    readResult: launcher.readResult,
    ...script,
  });
  try {
    const servers = script.servers ?? { demo: demoServer(sandbox) };
    const { command, env, baseUrl } = launcher.launch(sandbox, { ...script, servers, url: model.url });
    const proxy = script.proxy && [BINARY, "proxy", "--upstream", baseUrl, "--host", launcher.name, ...script.proxy];
    const [program, ...args] = [...(script.runUnder ?? []), ...(proxy ? [...proxy, "--"] : []), ...command];
    const result = await run(program, args, {
      cwd: sandbox.workspace,
      env: { ...sandbox.env, ...env, ...script.env },
      timeout: 800_000,
    });
    if (result.status !== 0 && !script.mayFail)
      throw new Error(`${launcher.name} exited with ${result.status}:\n${result.stderr}\n${result.stdout}`);
    const { requests } = model;
    return { ...result, requests, mcpCalls: readLines(sandbox.mcpLog), ...conversation(requests) };
  } finally {
    model.stop();
  }
}
