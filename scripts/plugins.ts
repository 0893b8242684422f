import { join } from "node:path";
import type { PluginSources } from "../src/install/plugin-sources.ts";

const inHooksConfig = (path: string): string => join(import.meta.dirname, "../hooks-config", path);

async function bundle(entry: string): Promise<string> {
  const { outputs } = await Bun.build({ entrypoints: [inHooksConfig(entry)], target: "node", format: "esm" });
  const code = (await outputs[0]?.text()) ?? "";
  // Bun heads each module with its path from the working folder, which would make builds differ.
  return code.replace(/^\/\/ \S.*\.ts\n/gm, "");
}

/** The host plugins as the text that the binary carries and `install` writes out. */
export async function pluginSources(): Promise<PluginSources> {
  const hermesFiles = ["plugin.yaml", "__init__.py", "tool_repair.py"];
  return {
    claudeCode: await bundle("claude-code/mod.ts"),
    dsh: await bundle("dsh/plugin.ts"),
    dshBashService: await Bun.file(inHooksConfig("dsh/bash-service.mjs")).text(),
    openCode: await bundle("opencode/plugin.ts"),
    hermes: Object.fromEntries(
      await Promise.all(
        hermesFiles.map(async (name) => [name, await Bun.file(inHooksConfig(`hermes/${name}`)).text()]),
      ),
    ),
  };
}
