import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_BIN } from "../launch.ts";

/** A script may give the provider's `api` and `compat`, and further `args`. */
export const pi = {
  name: "pi",
  dialect: {
    read: "read",
    write: "write",
    bash: "bash",
    path: "path",
    shell: (command) => ({ command }),
    mcpTool: (server, tool) => `mcp__${server}__${tool}`,
    validatesMcpCalls: true,
  },
  userSettings: { path: ".pi/agent/settings.json", text: '{\n  "theme": "dark"\n}\n' },
  // pi has no permissions of its own; users add a guard as an extension.
  forbidWrite({ root, workspace }) {
    const answer = `input.path?.endsWith("forbidden.txt") ? { block: true, reason: "my guard says no" } : undefined`;
    const guard = write(join(root, "guard.js"), `export default (pi) => pi.on("tool_call", ({ input }) => ${answer});`);
    return { file: join(workspace, "forbidden.txt"), script: { args: ["-e", guard] }, refusal: /my guard says no/ };
  },
  launch(sandbox, { url, servers, model = "deepseek-v4", api = "openai-completions", compat, args = [] }) {
    const folder = join(sandbox.home, ".pi/agent");
    const baseUrl = api === "anthropic-messages" ? url : `${url}/v1`;
    const direct = Object.entries(servers).map(([name, server]) => [name, { ...server, exposure: "direct" }]);
    write(join(folder, "mcp.json"), { mcpServers: Object.fromEntries(direct) });
    write(join(folder, "models.json"), {
      providers: { lab: { baseUrl, api, compat, apiKey: "dummy", models: [{ id: model }] } },
    });
    return {
      command: [join(HOST_BIN, "pi"), "--provider", "lab", "--model", model, ...args, "-p", "go"],
      baseUrl,
      env: { PI_OFFLINE: "1" },
    };
  },
};
