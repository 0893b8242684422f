import type { Mode } from "../config/settings.ts";
import { dig, tryParse } from "../engine/json/values.ts";

export interface PluginSources {
  claudeCode: string;
  dsh: string;
  dshBashService: string;
  openCode: string;
  hermes: Record<string, string>;
}

/** Defined by the build, from hooks-config/. */
declare const EMBEDDED_PLUGINS: string;

export function pluginSources(): PluginSources {
  return JSON.parse(EMBEDDED_PLUGINS);
}

/** What ties a plugin to this machine. */
export interface PluginWiring {
  binary: string;
  mode?: Mode | undefined;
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
  return typeof dig(wiring, "binary") === "string" ? (wiring as PluginWiring) : undefined;
}
