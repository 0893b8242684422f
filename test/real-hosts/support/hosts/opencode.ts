import { join } from "node:path";
import { write } from "../../../support/sandbox.ts";
import { HOST_BIN } from "../launch.ts";

/** OpenCode, or a fork that takes the same config. A script may give the provider's `sdk`, `flags` and further `config`. */
export const openCodeLike = (name, program, serverOptions = {}) => ({
  name,
  dialect: {
    read: "read",
    write: "write",
    bash: "bash",
    path: "filePath",
    shell: (command) => ({ description: "d", command }),
    mcpTool: (server, tool) => `${server}_${tool}`,
    agent: "task",
    agentExtras: { subagent_type: "general" },
  },
  userSettings: {
    path: `.config/${name}/${name}.json`,
    text: '{\n  "$schema": "https://opencode.ai/config.json",\n  "snapshot": false\n}\n',
  },
  forbidWrite: ({ workspace }) => ({
    file: join(workspace, "forbidden.txt"),
    script: { config: { permission: { edit: { "*": "allow", "*forbidden.txt": "deny" } } } },
    refusal: /rule which prevents/,
  }),
  launch(sandbox, { url, servers, model = "deepseek-v4", sdk = "@ai-sdk/openai-compatible", flags = [], config }) {
    const baseUrl = `${url}/v1`;
    const mcp = Object.entries(servers).map(([server, { command, args, env }]) => [
      server,
      { type: "local", command: [command, ...args], environment: env, timeout: 120_000, ...serverOptions },
    ]);
    const file = write(join(sandbox.root, `${name}.json`), {
      model: `scripted/${model}`,
      autoupdate: false,
      provider: { scripted: { npm: sdk, options: { baseURL: baseUrl, apiKey: "dummy" }, models: { [model]: {} } } },
      mcp: Object.fromEntries(mcp),
      ...config,
    });
    const prefix = name.toUpperCase();
    return {
      command: [program, "run", ...flags, "go"],
      baseUrl,
      env: {
        [`${prefix}_CONFIG`]: file,
        [`${prefix}_DISABLE_MODELS_FETCH`]: "1",
        // Reading the built-in catalogue of models takes seconds, and the scripted model is not in it.
        [`${prefix}_MODELS_PATH`]: write(join(sandbox.root, "no-models.json"), {}),
        KILO_TELEMETRY_LEVEL: "off",
        npm_config_offline: "true",
      },
    };
  },
});

export const openCode = openCodeLike("opencode", join(HOST_BIN, "opencode"));
