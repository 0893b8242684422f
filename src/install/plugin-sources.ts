import { isRecord, tryParse } from "../util/values.ts";
import type { InstallOptions, PluginWiring } from "./wiring.ts";

/** Defined by the build, in scripts/embed.ts. */
declare const EMBEDDED_FILES: string;

/** A file of `hooks-config/`, by its path in the repository. */
export function embeddedFile(path: string): string {
  return JSON.parse(EMBEDDED_FILES)[path];
}

/** The files of one folder of `hooks-config/`, by name. */
export function embeddedFolder(folder: string): Record<string, string> {
  const files = Object.entries<string>(JSON.parse(EMBEDDED_FILES)).filter(([path]) => path.startsWith(`${folder}/`));
  return Object.fromEntries(files.map(([path, text]) => [path.slice(folder.length + 1), text]));
}

/** A host's `plugin.ts`, bundled into one module. */
export function pluginSource(host: string): string {
  return embeddedFile(`src/hosts/${host}/plugin.ts`);
}

export type { PluginWiring };

export function pluginWiring({ scope, mode }: InstallOptions, binary: string): PluginWiring {
  return scope === "project" ? { mode } : { binary, mode };
}

/** An assignment that reads the same in Python and, after `const`, in JavaScript. */
export function wiringLine({ binary, mode }: PluginWiring): string {
  return `TOOL_REPAIR_WIRING = ${JSON.stringify({ binary, mode })}`;
}

export function wiredScript(source: string, wiring: PluginWiring): string {
  return `const ${wiringLine(wiring)};\n// Written by \`tool-repair install\`, which replaces any edit.\n${source}`;
}

export function readWiring(text: string | undefined): PluginWiring | undefined {
  const wiring = tryParse(/^(?:const )?TOOL_REPAIR_WIRING = (\{.*\})/.exec(text ?? "")?.[1] ?? "");
  return isRecord(wiring) && typeof (wiring.binary ?? "") === "string" ? (wiring as PluginWiring) : undefined;
}
