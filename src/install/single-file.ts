import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { inspectPlugin, mergeInspections } from "./plugin-check.ts";
import { pluginSource, pluginWiring, wiredScript } from "./plugin-sources.ts";
import type { HostProgram, InstallOptions, PluginWiring, Wiring } from "./wiring.ts";

export interface SingleFileHost {
  host: string;
  program: HostProgram;
  userFolder(): string;
  /** The host's folder in a project, if it loads plugins from there. */
  projectFolder?: string;
  /** The plugin's path inside either folder. */
  file: string;
}

/** The wiring of a host that loads a plugin file with no entry in any settings. */
export function singleFileWiring({ host, program, userFolder, projectFolder, file }: SingleFileHost): Wiring {
  const folderFor = (scope: InstallOptions["scope"]): string =>
    resolve((scope === "project" && projectFolder) || userFolder());
  const filesIn = (folder: string, wiring: PluginWiring): Record<string, string> => ({
    [join(folder, file)]: wiredScript(pluginSource(host), wiring),
  });
  return {
    host,
    program,
    options: projectFolder ? ["scope"] : [],
    target: ({ scope }) => ({ folder: folderFor(scope), ownFiles: [join(folderFor(scope), file)] }),
    plan: ({ folder }, options, binary) => ({ files: filesIn(folder, pluginWiring(options, binary)) }),
    inspect: () =>
      mergeInspections(
        [...new Set([folderFor("user"), folderFor("project")])]
          .filter((folder) => existsSync(join(folder, file)))
          .map((folder) =>
            inspectPlugin(host, join(folder, file), (wiring) => filesIn(folder, wiring), {
              scope: folder === folderFor("user") ? "user" : "project",
            }),
          ),
      ),
  };
}
