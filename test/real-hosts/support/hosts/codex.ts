import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_BIN } from "../launch.ts";

/** JSON's strings, numbers and lists are TOML's too. */
const table = (name, values) =>
  [name && `[${name}]`, ...Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}`), ""].join(
    "\n",
  );

/** A script may give further keys for the `provider` and for the top level of `config`, and further `args`. */
export const codex = {
  name: "codex",
  // Codex reads and writes files through the shell.
  dialect: {
    bash: "exec_command",
    shell: (cmd) => ({ login: false, cmd }),
    mcpTool: (server, tool) => `mcp__${server}__${tool}`,
  },
  forbidWrite({ home, workspace }) {
    write(join(home, ".codex/rules/test.rules"), 'prefix_rule(pattern = ["cp"], decision = "forbidden")\n');
    const file = join(workspace, "forbidden.txt");
    return { file, sent: ["exec_command", { cmd: `cp /dev/null ${file}` }], refusal: /policy forbids/ };
  },
  launch(sandbox, { url, servers, model = "deepseek-v4", provider, config, args = [] }) {
    const baseUrl = `${url}/v1`;
    const scripted = { name: "scripted", base_url: baseUrl, env_key: "SCRIPTED_KEY", wire_api: "responses" };
    // Codex's own sandbox needs kernel features that a container may lack.
    const permissions = { sandbox_mode: "danger-full-access", approval_policy: "never" };
    const serverOptions = { default_tools_approval_mode: "approve", required: true, startup_timeout_sec: 120 };
    const tables = [
      table("", { model, model_provider: "scripted", ...permissions, ...config }),
      // With no network, these keep it waiting for seconds before it exits.
      table("analytics", { enabled: false }),
      table("features", { plugins: false }),
      table("model_providers.scripted", { ...scripted, ...provider }),
      ...Object.entries(servers).flatMap(([name, { command, args, env = {} }]) => [
        table(`mcp_servers.${name}`, { command, args, ...serverOptions }),
        table(`mcp_servers.${name}.env`, env),
      ]),
    ];
    write(join(sandbox.home, ".codex/config.toml"), tables.join("\n"));
    return {
      command: [join(HOST_BIN, "codex"), "exec", "--skip-git-repo-check", ...args, "go"],
      baseUrl,
      env: { SCRIPTED_KEY: "dummy" },
    };
  },
};
