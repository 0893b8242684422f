import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { userHome } from "../../config/home.ts";
import { inspectPlugin, mergeInspections } from "../../install/plugin-check.ts";
import { type PluginWiring, pluginSource, wiredScript } from "../../install/plugin-sources.ts";
import type { InstallOptions, Wiring } from "../../install/wiring.ts";

function folderFor(scope: InstallOptions["scope"]): string {
  return scope === "project"
    ? resolve(".opencode")
    : resolve(process.env.XDG_CONFIG_HOME || join(userHome(), ".config"), "opencode");
}

/** OpenCode ignores `.mjs`. */
const pluginPath = (folder: string): string => join(folder, "plugins", "tool-repair.js");

function pluginFiles(folder: string, wiring: PluginWiring): Record<string, string> {
  return { [pluginPath(folder)]: wiredScript(pluginSource("opencode"), wiring) };
}

export const openCodeWiring: Wiring = {
  host: "opencode",
  options: ["scope"],
  target: ({ scope }) => ({ folder: folderFor(scope), ownFiles: [pluginPath(folderFor(scope))] }),
  plan: ({ folder }, { mode }, binary) => ({ files: pluginFiles(folder, { binary, mode }) }),
  inspect: () =>
    mergeInspections(
      [folderFor("user"), folderFor("project")]
        .filter((folder) => existsSync(pluginPath(folder)))
        .map((folder) =>
          inspectPlugin(
            pluginPath(folder),
            (wiring) => pluginFiles(folder, wiring),
            "Run `tool-repair install opencode`.",
          ),
        ),
    ),
};
