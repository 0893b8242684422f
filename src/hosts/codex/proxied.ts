// Codex has no plugin: how the proxy starts it and reads its requests, and how `doctor --live` runs it.

import { join } from "node:path";
import { parseArgs } from "node:util";
import type { ProxiedHost } from "../../entries/proxy/proxied-host.ts";
import { DUMMY_KEY, MODEL } from "../../install/doctor/sandbox.ts";
import type { HostProgram } from "../../install/wiring.ts";
import { readState } from "../../util/files.ts";
import { dig, listOf, textOf, unlessThrown } from "../../util/values.ts";

const LOCAL_PROVIDERS = ["ollama", "lmstudio"];

function providerIn(toml: string | undefined): string | undefined {
  // If the file is broken, Codex will report that itself.
  return unlessThrown(() => textOf(dig(Bun.TOML.parse(toml ?? ""), "model_provider")));
}

/** The provider that Codex will use: from `-c`, or else from the profile's file, or else from `config.toml`. */
function providerOf(args: readonly string[], codexHome: string): string | undefined {
  const { values } = parseArgs({
    args: [...args],
    strict: false,
    options: { config: { type: "string", short: "c", multiple: true }, profile: { type: "string", short: "p" } },
  });
  const flagged = listOf(values.config).map((pair) => /^model_provider\s*=\s*["']?([^"']+)/.exec(String(pair))?.[1]);
  const files = [...(values.profile ? [`${values.profile}.config.toml`] : []), "config.toml"];
  return flagged.findLast(Boolean) ?? files.map((file) => providerIn(readState(join(codexHome, file)))).find(Boolean);
}

export const proxiedCodex = (codexHome: string): ProxiedHost => ({
  programs: ["codex"],
  // Only the URL changes. The user's provider keeps its key, its headers and the saved threads that name it.
  pointAt(url, args) {
    const provider = providerOf(args, codexHome) ?? "openai";
    // Codex refuses a table for a provider that is built in.
    if (LOCAL_PROVIDERS.includes(provider) || args.includes("--oss")) return { env: { CODEX_OSS_BASE_URL: url } };
    const key = provider === "openai" ? "openai_base_url" : `model_providers.${provider}.base_url`;
    return { args: ["-c", `${key}="${url}"`] };
  },
  hasFailed(result) {
    const status = /^Process exited with code (\d+)$/m.exec(result)?.[1];
    return status === undefined ? undefined : status !== "0";
  },
});

export const codexProgram: HostProgram = {
  name: "codex",
  testedVersions: ["0.177.3"],
  launch({ home, url }) {
    const baseUrl = `${url}/v1`;
    const config = [
      `model = "${MODEL}"`,
      'model_provider = "scripted"',
      // Its sandbox needs kernel features that a container may lack, and the only command is the script's `cat`.
      'sandbox_mode = "danger-full-access"',
      "[model_providers.scripted]",
      'name = "scripted"',
      `base_url = "${baseUrl}"`,
      'env_key = "SCRIPTED_KEY"',
      'wire_api = "responses"',
    ];
    const folder = join(home, ".codex");
    return {
      args: ["exec", "--skip-git-repo-check", "go"],
      baseUrl,
      files: { [join(folder, "config.toml")]: config.join("\n") },
      // On Windows it does not take the home from the environment.
      env: { CODEX_HOME: folder, SCRIPTED_KEY: DUMMY_KEY },
    };
  },
};
