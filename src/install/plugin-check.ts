import { readWiring } from "./plugin-sources.ts";
import { peekText } from "./user-files.ts";
import type { Inspection, PluginWiring } from "./wiring.ts";

export function mergeInspections(inspections: readonly Inspection[]): Inspection {
  return {
    registrations: inspections.flatMap(({ registrations }) => registrations),
    findings: inspections.flatMap(({ findings }) => findings),
  };
}

export function failure(name: string, detail: string, remedy: string): Inspection {
  return { registrations: [], findings: [{ name, status: "fail", detail, remedy }] };
}

export function installRemedy(host: string, inProject = false): string {
  return `Run \`tool-repair install ${host}${inProject ? " --scope project" : ""}\`.`;
}

/** Compares an installed plugin with what this build would write. `wiredFile` names the binary. */
export function inspectPlugin(
  wiredFile: string,
  filesFor: (wiring: PluginWiring) => Record<string, string>,
  remedy: string,
): Inspection {
  const plugin = readWiring(peekText(wiredFile));
  if (!plugin) return failure("plugin", `${wiredFile} is missing, or is not tool-repair's`, remedy);
  const stale = Object.entries(filesFor(plugin)).filter(([path, text]) => peekText(path) !== text);
  return mergeInspections([
    { registrations: [{ path: wiredFile, plugin }], findings: [] },
    ...stale.map(([path]) => failure("plugin", `${path} is missing, edited or from another version`, remedy)),
  ]);
}
