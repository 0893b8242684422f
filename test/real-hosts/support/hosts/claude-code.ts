import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_BIN, LOG_FLUSH_MS } from "../launch.ts";

/** A script may give `allowedTools`, and further `args`. */
export const claudeCode = {
  name: "claude-code",
  // Schemas are read from the transcript.
  replyDelayMs: LOG_FLUSH_MS,
  dialect: {
    read: "Read",
    write: "Write",
    bash: "Bash",
    path: "file_path",
    shell: (command) => ({ description: "d", command }),
    mcpTool: (server, tool) => `mcp__${server}__${tool}`,
    agent: "Agent",
    agentExtras: { run_in_background: false },
  },
  userSettings: { path: ".claude/settings.json", text: '{\n\t"cleanupPeriodDays": 40\n}\n' },
  forbidWrite: ({ workspace }) => ({
    file: join(workspace, "forbidden.txt"),
    script: { args: ["--settings", JSON.stringify({ permissions: { deny: ["Edit(forbidden.txt)"] } })] },
    refusal: /denied/,
  }),
  launch(sandbox, { url, servers, model = "deepseek-v4", allowedTools, args = [] }) {
    const serverRules = Object.keys(servers).map((name) => `mcp__${name}`);
    const allowed = allowedTools ?? ["Read", "Write", "Edit", "Bash", "Agent", ...serverRules];
    const options = {
      "--model": model,
      "--mcp-config": write(join(sandbox.root, "mcp.json"), { mcpServers: servers }),
      "--permission-mode": "default",
      "--allowedTools": allowed.join(","),
    };
    return {
      command: [join(HOST_BIN, "claude"), "-p", "go", ...args, ...Object.entries(options).flat()],
      baseUrl: url,
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        ENABLE_TOOL_SEARCH: "false",
      },
    };
  },
};
