import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { checkConfig } from "../../config/settings.ts";
import { inspectHooks } from "../../install/hook-entries.ts";
import { failure, inspectPlugin, installRemedy, mergeInspections } from "../../install/plugin-check.ts";
import { pluginSource, wiredScript } from "../../install/plugin-sources.ts";
import { peekText, readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection, InstallOptions, Registration } from "../../install/wiring.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import { bashServiceRows, checkActivates, entryOf } from "./bridge.ts";
import { checkFindsLog } from "./bridge-log.ts";
import { layerFolder, patchPath, profileNames } from "./folders.ts";
import { insertedRows, moduleOf, parsePatches, patchedRow, rowNameFor } from "./patch-file.ts";

export const BRIDGE_EVENTS = ["PreToolUse", "PostToolUse"];
const REMEDY = installRemedy("dsh");

/** One patch file, which applies to one profile or, with none named, to all. */
interface Layer {
  path: string;
  profile: string | undefined;
  rows: unknown[];
  unreadable: Inspection[];
}

function failureOf(name: string, where: string, remedy: string, attempt: () => void): Inspection[] {
  try {
    attempt();
    return [];
  } catch (error) {
    return [failure(name, `${where}: ${(error as Error).message}`, remedy)];
  }
}

function readLayers(): Layer[] {
  return [undefined, ...profileNames()].map((profile) => {
    const path = patchPath(layerFolder(profile));
    let patches: unknown[] = [];
    const unreadable = failureOf("settings", path, "Correct the file.", () => {
      patches = parsePatches(withoutBom(readText(path) ?? ""));
    });
    return { path, profile, unreadable, rows: insertedRows(patches).map((row) => patchedRow(row, patches)) };
  });
}

/** The file of hooks that a row gives to a bridge, or `undefined` for any other row. */
function hooksFileOf(row: unknown, { path }: Layer): string | undefined {
  const configPath = textOf(dig(row, "config", "configPath"));
  return configPath && moduleOf(row).includes("dsh-hooks-") ? resolve(dirname(path), configPath) : undefined;
}

function inspectHooksFile(configPath: string, row: unknown, { profile }: Layer): Inspection {
  if (configPath.includes("tool-repair") && !existsSync(configPath))
    return failure("hooks", `${configPath} is missing`, REMEDY);
  const config = tryParse(peekText(configPath) ?? "");
  const bridge = moduleOf(row).includes("dsh-hooks-codex") ? "codex" : "claude-code";
  const options: InstallOptions = { scope: "user", profile, bridge };
  return inspectHooks(configPath, { hooks: dig(config, "hooks") ?? config }, BRIDGE_EVENTS, options, REMEDY);
}

function inspectBridge(row: unknown, hooks: Inspection, { profile }: Layer): Inspection[] {
  const commands = hooks.registrations.flatMap(({ commands = [] }) => commands.map(([, command]) => command));
  if (commands.length === 0) return [hooks];
  const entry = entryOf(row, profile);
  const activation = failureOf(
    "bridge",
    moduleOf(row),
    "DSH will not start until this is mended, or the row removed.",
    () => {
      if (!entry) throw new Error("it cannot be resolved");
      checkActivates(entry, profile);
    },
  );
  const remedy = "Most calls go unchecked until this is mended. `tool-repair install dsh` needs no log.";
  const log = (profile === undefined ? [undefined, ...profileNames()] : [profile])
    .flatMap((each) =>
      entry ? failureOf("session log", entry, remedy, () => checkFindsLog(entry, commands, each)) : [],
    )
    .slice(0, 1);
  return [hooks, ...activation, ...log];
}

function inspectNativePlugin(row: unknown, { path, profile }: Layer): Inspection[] {
  const file = moduleOf(row);
  if (!/tool-repair[\\/]plugin\.mjs$/.test(file)) return [];
  return [
    inspectPlugin("dsh", file, (wiring) => ({ [file]: wiredScript(pluginSource("dsh"), wiring) }), {
      scope: "user",
      profile,
    }),
    ...failureOf("config", `the row in ${path}`, "Correct the row's config.", () =>
      checkConfig(dig(row, "config") ?? {}),
    ),
  ];
}

function inspectRow(row: unknown, layer: Layer): Inspection {
  const hooksFile = hooksFileOf(row, layer);
  const found = mergeInspections(
    hooksFile ? inspectBridge(row, inspectHooksFile(hooksFile, row, layer), layer) : inspectNativePlugin(row, layer),
  );
  if (found.registrations.length === 0) return found;
  const registrations = found.registrations.map((registration) => ({ ...registration, profile: layer.profile }));
  const parts: Inspection[] = [{ ...found, registrations }];
  const where = `the row in ${layer.path}`;
  if (dig(row, "disabled") === true)
    parts.push(failure("disabled", `${where} is disabled`, 'Remove "disabled: true".'));
  const name = String(dig(row, "name"));
  if (name !== rowNameFor(name))
    parts.push(failure("wiring", `${where} stops DSH from starting: its name must be ${rowNameFor(name)}`, REMEDY));
  return mergeInspections(parts);
}

export function inspectDsh(): Inspection {
  return mergeInspections(
    readLayers().flatMap((layer) => [...layer.unreadable, ...layer.rows.map((row) => inspectRow(row, layer))]),
  );
}

/** Whether DSH runs tool-repair as a command hook, which it does in a sandbox that keeps telemetry from being written. */
export function isBridgeWired(): boolean {
  return readLayers()
    .flatMap((layer) => layer.rows.flatMap((row) => hooksFileOf(row, layer) ?? []))
    .some((hooksFile) => peekText(hooksFile)?.includes("tool-repair"));
}

/** The rows, without their config, that a hooks file needs: its bridge, and what that waits for. */
export function bridgeRows({ path, profile }: Registration): { bridge: object; services: object[] } {
  const [bridge] = readLayers().flatMap((layer) => layer.rows.filter((row) => hooksFileOf(row, layer) === path));
  const resolved = (row: unknown): object => ({
    id: dig(row, "id"),
    name: rowNameFor(entryOf(row, profile) ?? moduleOf(row)),
  });
  return { bridge: resolved(bridge), services: bashServiceRows(profile).map(resolved) };
}
