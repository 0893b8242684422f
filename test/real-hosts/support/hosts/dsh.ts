import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, write } from "../../../support/sandbox.ts";
import { HOST_BIN, LOG_FLUSH_MS } from "../launch.ts";

const SHIM = join(ROOT, "hooks-config/dsh/bash-service.mjs");
/** The Codex bridge waits for a service that DSH has since renamed. */
const SHIM_ROW = `- insert:\n    - id: bash-service\n      name: ${JSON.stringify(SHIM)}\n`;

export function addCodexShim(sandbox) {
  mkdirSync(join(sandbox.home, ".dsh"), { recursive: true });
  appendFileSync(join(sandbox.home, ".dsh/cordis.patch.yml"), SHIM_ROW);
}

/** A script may give `adapter: "pi-ai"`, and further `patches`. */
export const dsh = {
  name: "dsh",
  // The bridges read schemas from the session's log.
  replyDelayMs: LOG_FLUSH_MS,
  dialect: {
    read: "read",
    write: "write",
    bash: "bash",
    path: "file_path",
    shell: (command) => ({ description: "d", command }),
    mcpTool: (server, tool) => `mcp__${server}__${tool}`,
    agent: "subagent",
    agentExtras: { run_in_background: false },
  },
  userSettings: {
    path: ".dsh/cordis.patch.yml",
    text: "# mine\n- id: session-title-llm\n  disabled: !!js 1 + 1 === 2 # off\n",
  },
  // The temporary folder is writable, so the sandbox must lie outside it.
  forbidWrite: ({ root }) => ({ file: join(root, "forbidden.txt"), refusal: /sandbox/ }),
  launch(sandbox, { url, servers, model = "deepseek-v4-flash", adapter, patches = [] }) {
    const insert = Object.entries(servers).map(([serverName, server]) => ({
      id: `mcp-${serverName}`,
      name: "@deepseek-ai/dsh-mcp-client",
      config: { serverName, transport: "stdio", ...server },
    }));
    const models = [{ id: model, name: model, contextWindow: 200_000, maxTokens: 4096 }];
    const gateway = { apiKeyEnv: "DEEPSEEK_API_KEY", api: "openai-completions", baseURL: url, models };
    const provider = adapter === "pi-ai" ? "gateway" : "deepseek-official";
    const patch = write(join(sandbox.root, "test.patch.yml"), [
      ...(insert.length ? [{ insert }] : []),
      ...(adapter === "pi-ai" ? [{ id: "llm-pi-ai", config: { providers: { gateway } } }] : []),
      { id: "agent-default-model", config: { provider, model } },
      ...patches,
    ]);
    return {
      command: [join(HOST_BIN, "dsh"), "--profile", "headless", "--patch", patch, "go"],
      baseUrl: url,
      env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: "dummy" },
    };
  },
};

/** As a user of the Codex bridge has it. */
export const dshWithShim = { ...dsh, userSettings: { ...dsh.userSettings, text: dsh.userSettings.text + SHIM_ROW } };
