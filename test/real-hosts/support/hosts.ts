import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createSandbox, MCP_SERVER, ROOT, readLines, run, write } from "../../support/sandbox.ts";
import { startScriptedModel } from "./scripted-model.ts";

export const HOST_MODULES = join(ROOT, "test/real-hosts/packages/node_modules");
const HOST_BIN = join(HOST_MODULES, ".bin");
const NODE = join(HOST_BIN, "node");

/** A sandbox that has the pinned hosts on its PATH. */
export function createHostSandbox(options) {
  const sandbox = createSandbox(options);
  sandbox.env.PATH = `${HOST_BIN}:${sandbox.env.PATH}`;
  return { ...sandbox, mcpLog: join(sandbox.root, "mcp-calls.jsonl") };
}

async function play(sandbox, script, launch) {
  const model = await startScriptedModel(script);
  try {
    const { command, args, env } = launch(model.url);
    const result = await run(join(HOST_BIN, command), args, {
      cwd: sandbox.workspace,
      env: { ...sandbox.env, ...env, ...script.env },
    });
    if (result.status !== 0)
      throw new Error(`${command} exited with ${result.status}:\n${result.stderr}\n${result.stdout}`);
    return {
      ...result,
      requests: model.requests,
      mcpCalls: readLines(sandbox.mcpLog),
      ...conversation(model.requests),
    };
  } finally {
    model.stop();
  }
}

function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  return typeof content === "string" ? content : textOf(content?.text ?? content?.content ?? "");
}

const callIds = (message) => [...(message.tool_calls ?? []), ...[message.content].flat()].map((part) => part?.id);

/** What the model was sent, read from the last request of each script. */
function conversation(requests) {
  const messages = ["main", "subagent"].flatMap(
    (script) => requests.findLast((request) => request.script === script)?.messages ?? [],
  );
  return {
    heard: messages
      .filter((message) => message.role !== "assistant")
      .map(textOf)
      .join("\n"),
    said: messages
      .filter((message) => message.role === "assistant")
      .map(textOf)
      .join("\n"),
    /** Everything between the turn that holds this call and the model's next turn. */
    replyTo(id) {
      const turn = messages.findIndex((message) => message.role === "assistant" && callIds(message).includes(id));
      if (turn < 0) throw new Error(`the model never saw call ${id} again`);
      const rest = messages.slice(turn + 1);
      const end = rest.findIndex((message) => message.role === "assistant");
      return textOf(end < 0 ? rest : rest.slice(0, end));
    },
  };
}

export function runClaudeCode(sandbox, script) {
  const mcpServers = { demo: { command: NODE, args: [MCP_SERVER, sandbox.mcpLog] } };
  const mcpConfig = write(join(sandbox.root, "mcp.json"), { mcpServers });
  const allowed = script.allowedTools ?? ["Read", "Write", "Edit", "Bash", "Agent", "mcp__demo"];
  return play(sandbox, script, (url) => ({
    command: "claude",
    args: [
      "-p",
      "go",
      "--model",
      script.model ?? "deepseek-v4",
      "--mcp-config",
      mcpConfig,
      "--permission-mode",
      "default",
      "--allowedTools",
      allowed.join(","),
    ],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ENABLE_TOOL_SEARCH: "false",
    },
  }));
}

/** The Codex bridge waits for a service that DSH has since renamed. */
export function addCodexShim(sandbox) {
  const shim = join(ROOT, "hooks-config/dsh/bash-service.mjs");
  mkdirSync(join(sandbox.home, ".dsh"), { recursive: true });
  appendFileSync(
    join(sandbox.home, ".dsh/cordis.patch.yml"),
    `- insert:\n    - id: bash-service\n      name: ${JSON.stringify(shim)}\n`,
  );
}

export function runDsh(sandbox, script) {
  return play(sandbox, script, (url) => {
    const mcp = { serverName: "demo", transport: "stdio", command: NODE, args: [MCP_SERVER, sandbox.mcpLog] };
    const patches = [{ insert: [{ id: "mcp-demo", name: "@deepseek-ai/dsh-mcp-client", config: mcp }] }];
    const model = script.model ?? "deepseek-v4-flash";
    const provider = script.adapter === "pi-ai" ? "gateway" : "deepseek-official";
    if (script.adapter === "pi-ai") {
      const models = [{ id: model, name: model, contextWindow: 200_000, maxTokens: 4096 }];
      const gateway = { apiKeyEnv: "DEEPSEEK_API_KEY", api: "openai-completions", baseURL: url, models };
      patches.push({ id: "llm-pi-ai", config: { providers: { gateway } } });
    }
    patches.push({ id: "agent-default-model", config: { provider, model } });
    return {
      command: "dsh",
      args: ["--profile", "headless", "--patch", write(join(sandbox.root, "test.patch.yml"), patches), "go"],
      env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: "dummy" },
    };
  });
}

export function runOpenCode(sandbox, script) {
  return play(sandbox, script, (url) => {
    const model = script.model ?? "deepseek-v4";
    const npm = script.sdk ?? "@ai-sdk/openai-compatible";
    const config = {
      model: `scripted/${model}`,
      autoupdate: false,
      provider: { scripted: { npm, options: { baseURL: `${url}/v1`, apiKey: "dummy" }, models: { [model]: {} } } },
      mcp: { demo: { type: "local", command: [NODE, MCP_SERVER, sandbox.mcpLog] } },
      ...script.config,
    };
    return {
      command: "opencode",
      args: ["run", "go"],
      env: {
        OPENCODE_CONFIG: write(join(sandbox.root, "opencode.json"), config),
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        npm_config_offline: "true",
      },
    };
  });
}
