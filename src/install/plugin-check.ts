import { shellQuote } from "./hook-command.ts";
import { readWiring } from "./plugin-sources.ts";
import { peekText } from "./user-files.ts";
import type { Check, Inspection, InstallOptions, PluginWiring } from "./wiring.ts";

export function mergeInspections(inspections: readonly Inspection[]): Inspection {
  return {
    registrations: inspections.flatMap(({ registrations }) => registrations),
    findings: inspections.flatMap(({ findings }) => findings),
  };
}

export function failure(name: string, detail: string, remedy: string): Inspection {
  return { registrations: [], findings: [{ name, status: "fail", detail, remedy }] };
}

/** For variables that have a host load no plugin. */
export function checkUnset(...variables: string[]): Check[] {
  return variables
    .filter((variable) => /^\s*(?:1|true|yes|on)\s*$/i.test(process.env[variable] ?? ""))
    .map((variable) => ({
      name: "disabled",
      status: "fail",
      detail: `${variable} is set, so the host does not load tool-repair`,
      remedy: "Unset it.",
    }));
}

export function installFlags({ scope, hooksOnly, profile, bridge, mode }: InstallOptions): string {
  const values = Object.entries({ scope: scope === "project" ? scope : undefined, profile, bridge, mode });
  const word = (value: string): string => (/^[\w.-]+$/.test(value) ? value : shellQuote(value));
  const flags = values.map(([name, value]) => (value === undefined ? "" : ` --${name} ${word(value)}`));
  return flags.join("") + (hooksOnly ? " --hooks-only" : "");
}

export const installCommand = (hosts: string, flags: string): string => `\`tool-repair install ${hosts}${flags}\``;

export function installRemedy(host: string, options: InstallOptions = { scope: "user" }): string {
  return `Run ${installCommand(host, installFlags(options))}.`;
}

/** Compares an installed plugin with what this build would write. `wiredFile` names the binary. */
export function inspectPlugin(
  host: string,
  wiredFile: string,
  filesFor: (wiring: PluginWiring) => Record<string, string>,
  options: InstallOptions,
): Inspection {
  const plugin = readWiring(peekText(wiredFile));
  if (!plugin)
    return failure("plugin", `${wiredFile} is missing, or is not tool-repair's`, installRemedy(host, options));
  const [staleFile] = Object.entries(filesFor(plugin)).find(([path, text]) => peekText(path) !== text) ?? [];
  return { registrations: [{ path: wiredFile, options, plugin, staleFile }], findings: [] };
}
