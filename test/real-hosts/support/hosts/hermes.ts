import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, read, write } from "../../../support/sandbox.ts";
import { SUBAGENT_PROMPT } from "../scripted-model.ts";

export const HERMES = join(ROOT, ".venv/bin/hermes");

/** `chat -q` does not wait for a child agent, unless it is told, as `-z` is, that it cannot take a late result. */
const WAITING_HERMES = [
  join(ROOT, ".venv/bin/python"),
  "-c",
  "from hermes_cli.main import main; import gateway.session_context as c; c.declare_stateless_channel(); main()",
];

/** Hermes does not offer the tools of a server that has the name of one of its own toolsets. */
const serverName = (name) => (name === "memory" ? "graph" : name);

function textsIn(value) {
  return value !== null && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [String(value)];
}

/** Hermes gives each result as one line of JSON, and fences that of an MCP tool. */
function readResult(result) {
  return result.replace(/^\{.*\}$/m, (line) => {
    try {
      return textsIn(JSON.parse(line)).join("\n");
    } catch {
      return line;
    }
  });
}

/** A script may give the provider's `api`, further `config`, the `home` in use, and `args` in place of the usual ones. */
export const hermes = {
  name: "hermes",
  dialect: {
    read: "read_file",
    write: "write_file",
    bash: "terminal",
    path: "path",
    shell: (command) => ({ command }),
    mcpTool: (server, tool) => `mcp__${serverName(server)}__${tool}`,
    agent: "delegate_task",
    agentExtras: { goal: SUBAGENT_PROMPT },
    guessesNames: true,
    /** Hermes itself takes this markup out of any text. */
    shown: (text) => text.replace(/<tool_call>.*?<\/tool_call>/gs, "").trim(),
  },
  readResult,
  userSettings: { path: ".hermes/config.yaml", text: "# Mine.\nmcp_servers:\n  demo:\n    timeout: 60\n" },
  forbidWrite: ({ root, workspace }) => ({
    file: join(root, "forbidden.txt"),
    script: { env: { HERMES_WRITE_SAFE_ROOT: workspace } },
    refusal: /Write denied/,
  }),
  launch(
    sandbox,
    {
      url,
      home = join(sandbox.home, ".hermes"),
      servers,
      model = "deepseek-v4",
      api = "chat_completions",
      config,
      subagent,
      args = ["chat", "-Q", "-q", "go"],
    },
  ) {
    const baseUrl = api === "anthropic_messages" ? url : `${url}/v1`;
    const named = Object.fromEntries(Object.entries(servers).map(([name, server]) => [serverName(name), server]));
    // An administrator's config overrules the user's key by key, so the user's own file stays as the test left it.
    const managed = join(sandbox.root, "hermes-managed");
    write(join(managed, "config.yaml"), {
      model: { provider: "scripted", default: model, context_length: 1_000_000 },
      providers: { scripted: { base_url: baseUrl, api_key: "dummy", api_mode: api } },
      mcp_servers: named,
      mcp_discovery_timeout: 120,
      // These would ask the model for more once the script has ended.
      agent: { max_turns: 200, verify_on_stop: false },
      skills: { creation_nudge_interval: 0 },
      // These would download programs.
      security: { tirith_enabled: false, allow_lazy_installs: false },
      ...config,
    });
    // Hermes looks for MCP servers only if the user's own file names one.
    const own = join(home, "config.yaml");
    const text = existsSync(own) ? read(own) : "";
    if (!text.includes("mcp_servers")) write(own, `${text}mcp_servers: ${JSON.stringify(named)}\n`);
    return {
      command: [...(subagent ? WAITING_HERMES : [HERMES]), ...args],
      baseUrl,
      env: { HERMES_MANAGED_DIR: managed },
    };
  },
};
