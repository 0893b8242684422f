import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_BIN } from "../launch.ts";

/** Else it starts a second time, only to give Node more memory. */
const NO_RELAUNCH = { QWEN_CODE_NO_RELAUNCH: "true" };

/** A script may give an `approvalMode` and further `settings`. MCP tools sit behind `tool_call`, unless `offersMcpTools`. */
export const qwen = {
  name: "qwen",
  dialect: {
    read: "read_file",
    write: "write_file",
    bash: "run_shell_command",
    path: "file_path",
    // On a busy machine it loses the output of a command that ends at once.
    shell: (command) => ({ command: `${command}; sleep 0.2` }),
    mcpTool: (server, tool) => `mcp__${server}__${tool}`,
    validatesMcpCalls: true,
    allowsNullLimit: true,
  },
  forbidWrite: ({ workspace }) => ({
    file: join(workspace, "forbidden.txt"),
    script: { settings: { permissions: { deny: ["Edit(forbidden.txt)"] } } },
    refusal: /denied|declined/,
  }),
  launch(sandbox, { url, servers, model = "deepseek-v4", approvalMode = "yolo", settings, offersMcpTools }) {
    const loaded = Object.entries(servers).map(([name, server]) => [
      name,
      { ...server, alwaysLoadTools: offersMcpTools },
    ]);
    const baseUrl = `${url}/v1`;
    write(join(sandbox.home, ".qwen/settings.json"), {
      mcpServers: Object.fromEntries(loaded),
      privacy: { usageStatisticsEnabled: false },
      ...settings,
    });
    return {
      command: [join(HOST_BIN, "qwen"), "--auth-type", "openai", "--approval-mode", approvalMode, "-p", "go"],
      baseUrl,
      env: { OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: "dummy", OPENAI_MODEL: model, ...NO_RELAUNCH },
    };
  },
};
