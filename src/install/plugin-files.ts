// The plugins that `install` writes: their text, and whether an installed one is still as this build would write it.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { isRecord, tryParse } from "../util/values.ts";
import { VERSION } from "../version.ts";
import { shellQuote } from "./hooks.ts";
import { installedBinary } from "./state-folder.ts";
import { tryReadText } from "./user-files.ts";
import { type Finding, failure, type InstallOptions, type PluginWiring, type Wiring } from "./wiring.ts";

/** Defined by the build, in scripts/bundle.ts. */
declare const EMBEDDED_FILES: string;

/** A file that the binary carries, by its path in the repository. A bundled plugin goes by its host's name. */
export function embeddedFile(path: string): string {
  return JSON.parse(EMBEDDED_FILES)[path];
}

/** The files of one folder that the binary carries, by name. */
export function embeddedFolder(folder: string): Record<string, string> {
  const files = Object.entries<string>(JSON.parse(EMBEDDED_FILES)).filter(([path]) => path.startsWith(`${folder}/`));
  return Object.fromEntries(files.map(([path, text]) => [path.slice(folder.length + 1), text]));
}

export function pluginWiring({ scope, mode }: InstallOptions): PluginWiring {
  return scope === "project" ? { mode } : { binary: installedBinary(), mode };
}

/** An assignment that is valid in Python and, after `const`, in JavaScript. */
export function wiringLine({ binary, mode }: PluginWiring): string {
  return `TOOL_REPAIR_WIRING = ${JSON.stringify({ binary, mode, version: VERSION })}`;
}

/** What the first line of an installed plugin's file says, if the file is one of ours. */
export function readWiring(path: string): PluginWiring | undefined {
  const wiring = tryParse(/^(?:const )?TOOL_REPAIR_WIRING = (\{.*\})/.exec(tryReadText(path) ?? "")?.[1] ?? "");
  return isRecord(wiring) && typeof (wiring.binary ?? "") === "string" ? (wiring as PluginWiring) : undefined;
}

/** A host's plugin, bundled into one module, after its wiring line. */
export function pluginScript(host: string, wiring: PluginWiring): string {
  const source = embeddedFile(host);
  return `const ${wiringLine(wiring)};\n// Written by \`tool-repair install\`, which replaces any edit.\n${source}`;
}

export function installFlags({ scope, hooksOnly, profile, bridge, mode }: InstallOptions): string {
  const values = Object.entries({ scope: scope === "project" ? scope : undefined, profile, bridge, mode });
  const word = (value: string): string => (/^[\w.-]+$/.test(value) ? value : shellQuote(value));
  const flags = values.map(([name, value]) => (value === undefined ? "" : ` --${name} ${word(value)}`));
  return flags.join("") + (hooksOnly ? " --hooks-only" : "");
}

export function installRemedy(host: string, options: InstallOptions = { scope: "user" }): string {
  return `Run \`tool-repair install ${host}${installFlags(options)}\`.`;
}

/** Compares an installed plugin with what this build would write. `path` is its file with the wiring line. */
export function inspectPlugin(
  host: string,
  path: string,
  filesFor: (wiring: PluginWiring) => Record<string, string>,
  options: InstallOptions,
): Finding {
  const plugin = readWiring(path);
  if (!plugin) return failure("plugin", `${path} is missing, or is not tool-repair's`, installRemedy(host, options));
  const [staleFile] = Object.entries(filesFor(plugin)).find(([file, text]) => tryReadText(file) !== text) ?? [];
  return { path, options, plugin, staleFile };
}

interface PluginPlaces {
  userFolder(): string;
  /** Relative to the project. */
  projectFolder: string;
  /** The plugin's path inside either folder. */
  file: string;
}

/** The wiring of a host that loads one plugin file, with no entry in any settings. */
export function singleFileWiring(host: string, places: PluginPlaces): Omit<Wiring, "program"> {
  const folderFor = ({ scope }: InstallOptions): string =>
    resolve(scope === "project" ? places.projectFolder : places.userFolder());
  const fileIn = (folder: string): string => join(folder, places.file);
  const filesIn = (folder: string, wiring: PluginWiring): Record<string, string> => ({
    [fileIn(folder)]: pluginScript(host, wiring),
  });
  return {
    host,
    options: ["scope"],
    folderFor,
    ownFiles: (folder) => [fileIn(folder)],
    plan: (folder, options) => ({ files: filesIn(folder, pluginWiring(options)) }),
    inspect() {
      const userFolder = folderFor({ scope: "user" });
      return [...new Set([userFolder, folderFor({ scope: "project" })])]
        .filter((folder) => existsSync(fileIn(folder)))
        .map((folder) => {
          const scope = folder === userFolder ? "user" : "project";
          return inspectPlugin(host, fileIn(folder), (wiring) => filesIn(folder, wiring), { scope });
        });
    },
  };
}
