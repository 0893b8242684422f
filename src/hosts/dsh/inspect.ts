import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { checkConfig } from "../../config/settings.ts";
import { inspectHooks } from "../../install/hook-entries.ts";
import { failure, inspectPlugin, mergeInspections } from "../../install/plugin-check.ts";
import { pluginSource, wiredScript } from "../../install/plugin-sources.ts";
import { peekText, readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection } from "../../install/wiring.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import { checkActivates, findPackageEntry } from "./bridge.ts";
import { layerFolder, patchPath, profileNames } from "./folders.ts";
import { insertedRows, parsePatches } from "./patch-file.ts";

export const BRIDGE_EVENTS = ["PreToolUse", "PostToolUse"];
const REMEDY = "Run `tool-repair install dsh`.";

function failureOf(name: string, where: string, remedy: string, attempt: () => void): Inspection[] {
  try {
    attempt();
    return [];
  } catch (error) {
    return [failure(name, `${where}: ${(error as Error).message}`, remedy)];
  }
}

function inspectBridge(name: string, configPath: string, profile: string | undefined): Inspection[] {
  if (configPath.includes("tool-repair") && !existsSync(configPath))
    return [failure("hooks", `${configPath} is missing`, REMEDY)];
  const config = tryParse(peekText(configPath) ?? "");
  const hooks = inspectHooks(configPath, { hooks: dig(config, "hooks") ?? config }, BRIDGE_EVENTS, REMEDY);
  if (hooks.registrations.length === 0) return [hooks];
  const activation = failureOf("bridge", name, "DSH will not start until this is mended, or the row removed.", () => {
    const entry = isAbsolute(name) ? name : findPackageEntry(name, profile);
    if (!entry || !existsSync(entry)) throw new Error("it cannot be resolved");
    checkActivates(entry, profile);
  });
  return [hooks, ...activation];
}

function inspectRow(row: unknown, path: string, profile: string | undefined): Inspection[] {
  const name = textOf(dig(row, "name")) ?? "";
  const configPath = textOf(dig(row, "config", "configPath"));
  if (name.includes("dsh-hooks-") && configPath) return inspectBridge(name, configPath, profile);
  if (!/tool-repair[\\/]plugin\.mjs$/.test(name)) return [];
  return [
    inspectPlugin(name, (wiring) => ({ [name]: wiredScript(pluginSource("dsh"), wiring) }), REMEDY),
    ...failureOf("config", `the row in ${path}`, "Correct the row's config.", () =>
      checkConfig(dig(row, "config") ?? {}),
    ),
  ];
}

function inspectLayer(profile: string | undefined): Inspection {
  const path = patchPath(layerFolder(profile));
  let patches: unknown[] = [];
  const unreadable = failureOf("settings", path, "Correct the file.", () => {
    patches = parsePatches(withoutBom(readText(path) ?? ""));
  });
  const rows = insertedRows(patches).map((row) => {
    // A later patch with the row's id overrules its fields.
    const patched: unknown = Object.assign({}, row, ...patches.filter((patch) => dig(patch, "id") === dig(row, "id")));
    const { registrations, findings } = mergeInspections(inspectRow(patched, path, profile));
    const off = registrations.length > 0 && dig(patched, "disabled") === true;
    return mergeInspections([
      { registrations: registrations.map((registration) => ({ ...registration, profile })), findings },
      ...(off ? [failure("disabled", `the row in ${path} is disabled`, 'Remove "disabled: true".')] : []),
    ]);
  });
  return mergeInspections([...unreadable, ...rows]);
}

export function inspectDsh(): Inspection {
  return mergeInspections([undefined, ...profileNames()].map(inspectLayer));
}
