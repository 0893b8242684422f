// Codex: its built-in tools, the payloads of its command hooks, and how the proxy and `doctor --live` start it. It has
// no plugin, because its hooks run after it has validated a call and carry no schema.
import { join } from "node:path";
import { isUpdateTool } from "../../engine/rules/tool-name.ts";
import { subschemas } from "../../engine/schema/subschema.ts";
import type { BuiltIns } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import type { HookDialect } from "../../entries/hook/payload.ts";
import type { ProxiedHost } from "../../entries/proxy/proxied-host.ts";
import type { HostProgram } from "../../install/wiring.ts";
import { userHome } from "../../state/config/environment.ts";
import { readState } from "../../util/files.ts";
import { dig, listOf, textOf, unlessThrown } from "../../util/values.ts";
import { builtIn } from "../aliases.ts";
import type { Host } from "../host.ts";

function codexHome(): string {
  return process.env.CODEX_HOME || `${userHome()}/.codex`;
}

// Codex reads and edits files through the shell and `apply_patch`, whose input is not JSON.
const BUILT_INS: BuiltIns = {
  exec_command: builtIn("shell", ["cmd", "workdir"]),
  write_stdin: builtIn("other", [], { waits: true }),
  view_image: builtIn("other", ["path"], { readsOnly: true }),
  multi_agent_v1__wait_agent: { waits: true },
};

/**
 * Codex takes `nullable` out of an MCP tool's schema. So null is allowed wherever it may mean something: in a field
 * whose description mentions it, and in any field of an update, where it may clear a value. If the server does refuse
 * it, the call fails as on the bare host.
 */
function ownSchema(tool: string, schema: JsonSchema): JsonSchema {
  if (!tool.startsWith("mcp__")) return schema;
  const own = structuredClone(schema);
  const isUpdate = isUpdateTool(tool);
  for (const { schema: part, pointer } of subschemas(own)) {
    const mayClear = isUpdate && /\/properties\/[^/]*$/.test(pointer);
    const isDescribed = pointer !== "" && /\bnull(?:able)?\b/i.test(textOf(part.description) ?? "");
    if (mayClear || isDescribed) Object.assign(part, { nullable: true });
  }
  return own;
}

const LOCAL_PROVIDERS = ["ollama", "lmstudio"];

function providerIn(toml: string | undefined): string | undefined {
  // If the file is broken, Codex will report that itself.
  return unlessThrown(() => textOf(dig(Bun.TOML.parse(toml ?? ""), "model_provider")));
}

/** The provider that Codex will use: from `-c`, or else from the profile's file, or else from `config.toml`. */
async function providerOf(args: readonly string[]): Promise<string | undefined> {
  // Every hook loads this file, and this module would slow its start.
  const { parseArgs } = await import("node:util");
  const { values } = parseArgs({
    args: [...args],
    strict: false,
    options: { config: { type: "string", short: "c", multiple: true }, profile: { type: "string", short: "p" } },
  });
  const flagged = listOf(values.config).map((pair) => /^model_provider\s*=\s*["']?([^"']+)/.exec(String(pair))?.[1]);
  const files = [...(values.profile ? [`${values.profile}.config.toml`] : []), "config.toml"];
  return flagged.findLast(Boolean) ?? files.map((file) => providerIn(readState(join(codexHome(), file)))).find(Boolean);
}

const proxied: ProxiedHost = {
  programs: ["codex"],
  // Only the URL changes. The user's provider keeps its key, its headers and the saved threads that name it.
  async pointAt(url, args) {
    const provider = (await providerOf(args)) ?? "openai";
    // Codex refuses a table for a provider that is built in.
    if (LOCAL_PROVIDERS.includes(provider) || args.includes("--oss")) return { env: { CODEX_OSS_BASE_URL: url } };
    const key = provider === "openai" ? "openai_base_url" : `model_providers.${provider}.base_url`;
    return { args: ["-c", `${key}="${url}"`] };
  },
  hasFailed(result) {
    const status = /^Process exited with code (\d+)$/m.exec(result)?.[1];
    return status === undefined ? undefined : status !== "0";
  },
};

const program: HostProgram = {
  name: "codex",
  testedVersions: ["0.177.3"],
  isProxyable: true,
  launch({ home, url, model, apiKey }) {
    const config = [
      `model = "${model}"`,
      'model_provider = "scripted"',
      // Its sandbox needs kernel features that a container may lack, and the only command is the script's `cat`.
      'sandbox_mode = "danger-full-access"',
      "[model_providers.scripted]",
      'name = "scripted"',
      `base_url = "${url}"`,
      'env_key = "SCRIPTED_KEY"',
      'wire_api = "responses"',
    ];
    const folder = join(home, ".codex");
    return {
      args: ["exec", "--skip-git-repo-check", "go"],
      files: { [join(folder, "config.toml")]: config.join("\n") },
      // On Windows it does not take the home from the environment.
      env: { CODEX_HOME: folder, SCRIPTED_KEY: apiKey },
    };
  },
};

export const codex: Host & HookDialect = {
  name: "codex",
  catalog: "codex",
  builtIns: BUILT_INS,
  ownSchema,
  program: async () => program,
  proxied: async () => proxied,
  historyFolder: () => `${codexHome()}/sessions`,
  // No hook fires for a call that Codex refuses.
  hooks: () => [codex],
  // DSH's Codex bridge sends a turn's number in place of this UUID.
  isUnmistakable: (payload) => /^[\da-f]{8}-[\da-f-]{27}$/.test(textOf(payload.turn_id) ?? ""),
  // A built-in arrives as `Bash` or `apply_patch` with one `command`, which is not what the model sent.
  restore: (call) => (call.tool.startsWith("mcp__") ? call : { ...call, lacks: "withheld" }),
};
