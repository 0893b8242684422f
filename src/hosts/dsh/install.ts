// Installs into DSH, as a native plugin or as command hooks behind a bridge. Either is one row in a patch file.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  hooksObject,
  hooksText,
  inspectHooks,
  installedHooks,
  modeOf,
  twoShellHookCommand,
} from "../../install/hooks.ts";
import { inspectPlugin, installRemedy, pluginScript, pluginWiring } from "../../install/plugin-files.ts";
import { installedBinary } from "../../install/state-folder.ts";
import { readText, tryReadJson, tryReadText } from "../../install/user-files.ts";
import {
  type Check,
  type Finding,
  failure,
  type HostProgram,
  isCheck,
  isRegistration,
  type Plan,
  type Registration,
  unreadableSettings,
  type Wiring,
} from "../../install/wiring.ts";
import { appendItem } from "../../install/yaml-settings.ts";
import { checkConfig } from "../../state/config/settings.ts";
import { dig, textOf } from "../../util/values.ts";
import {
  adaptProbe,
  bashServiceRows,
  checkActivates,
  checkFindsLog,
  entryOf,
  homeAssignments,
  resolveBridge,
} from "./bridge.ts";
import { layerFolder, patchPath, profileNames } from "./folders.ts";
import { insertedRows, moduleOf, parsePatches, patchedRow, patchSettings, rowNameFor } from "./patch-file.ts";

const ROW_ID = "tool-repair";
export const BRIDGE_EVENTS = ["PreToolUse", "PostToolUse", "Stop"];
/** DSH creates these on first use. */
const SHIPPED_PROFILES = ["web", "headless"];
const REMEDY = installRemedy("dsh");

/** These lie beside the patch file and not in our state folder, because DSH does not start if a row's file is gone. */
function ownPaths(folder: string): { plugin: string; hooks: string } {
  return { plugin: join(folder, "tool-repair", "plugin.mjs"), hooks: join(folder, "tool-repair", "hooks.json") };
}

function addRow(row: object): Plan["addEntries"] {
  return (text) => {
    if (insertedRows(parsePatches(text)).some((other) => dig(other, "id") === ROW_ID)) {
      throw new Error(
        `it has a row with the id "${ROW_ID}" that install did not write. Remove that row, then install again`,
      );
    }
    return appendItem(text, [], { insert: [{ id: ROW_ID, ...row }] });
  };
}

/** One patch file. It applies to one profile or, if `profile` is undefined, to all. */
interface Layer {
  path: string;
  profile: string | undefined;
  rows: unknown[];
  unreadable?: Check;
}

function readLayers(): Layer[] {
  return [undefined, ...profileNames()].map((profile) => {
    const path = patchPath(layerFolder(profile));
    try {
      const patches = parsePatches(readText(path));
      return { path, profile, rows: insertedRows(patches).map((row) => patchedRow(row, patches)) };
    } catch (error) {
      return { path, profile, rows: [], unreadable: unreadableSettings(path, error) };
    }
  });
}

function failureIfThrown(name: string, where: string, remedy: string, attempt: () => void): Check[] {
  try {
    attempt();
    return [];
  } catch (error) {
    return [failure(name, `${where}: ${(error as Error).message}`, remedy)];
  }
}

/** The file of hooks that a row gives to a bridge, or `undefined` for any other row. */
function hooksFileOf(row: unknown, { path }: Layer): string | undefined {
  const configPath = textOf(dig(row, "config", "configPath"));
  return configPath && moduleOf(row).includes("dsh-hooks-") ? resolve(dirname(path), configPath) : undefined;
}

function inspectBridge(row: unknown, hooksFile: string, { profile }: Layer): Finding[] {
  if (hooksFile.includes("tool-repair") && !existsSync(hooksFile))
    return [failure("hooks", `${hooksFile} is missing`, REMEDY)];
  const config = tryReadJson(hooksFile);
  const settings = { hooks: dig(config, "hooks") ?? config };
  const bridge = moduleOf(row).includes("dsh-hooks-codex") ? "codex" : "claude-code";
  const findings = inspectHooks(hooksFile, settings, BRIDGE_EVENTS, { scope: "user", profile, bridge }, REMEDY);
  const commands = findings.find(isRegistration)?.hooks?.map(({ command }) => command);
  if (!commands) return findings;

  const entry = entryOf(row, profile);
  const startRemedy = "DSH will not start until this is mended, or the row removed.";
  if (!entry) return [...findings, failure("bridge", `${moduleOf(row)}: it cannot be resolved`, startRemedy)];
  const logRemedy = "Most calls go unchecked until this is mended. `tool-repair install dsh` needs no log.";
  const logFailures = (profile === undefined ? [undefined, ...profileNames()] : [profile]).flatMap((each) =>
    failureIfThrown("session log", entry, logRemedy, () => checkFindsLog(entry, commands, each)),
  );
  return [
    ...findings,
    ...failureIfThrown("bridge", moduleOf(row), startRemedy, () => checkActivates(entry, profile)),
    ...logFailures.slice(0, 1),
  ];
}

function inspectNativePlugin(row: unknown, { path, profile }: Layer): Finding[] {
  const file = moduleOf(row);
  if (!/tool-repair[\\/]plugin\.mjs$/.test(file)) return [];
  const config = dig(row, "config") ?? {};
  return [
    inspectPlugin("dsh", file, (wiring) => ({ [file]: pluginScript("dsh", wiring) }), { scope: "user", profile }),
    ...failureIfThrown("config", `the row in ${path}`, "Correct the row's config.", () => checkConfig(config)),
  ];
}

function inspectRow(row: unknown, layer: Layer): Finding[] {
  const hooksFile = hooksFileOf(row, layer);
  const findings = hooksFile ? inspectBridge(row, hooksFile, layer) : inspectNativePlugin(row, layer);
  if (!findings.some(isRegistration)) return findings;
  const where = `the row in ${layer.path}`;
  if (dig(row, "disabled") === true)
    findings.push(failure("disabled", `${where} is disabled`, 'Remove "disabled: true".'));
  const name = String(dig(row, "name"));
  if (name !== rowNameFor(name))
    findings.push(failure("wiring", `${where} stops DSH from starting: its name must be ${rowNameFor(name)}`, REMEDY));
  return findings.map((finding) => (isCheck(finding) ? finding : { ...finding, profile: layer.profile }));
}

/** Whether DSH runs tool-repair as a command hook. DSH's sandbox then keeps it from writing telemetry. */
export function isBridgeWired(): boolean {
  return readLayers()
    .flatMap((layer) => layer.rows.flatMap((row) => hooksFileOf(row, layer) ?? []))
    .some((hooksFile) => tryReadText(hooksFile)?.includes("tool-repair"));
}

/** The rows that load a registration in `doctor`'s sandbox: the plugin, or the bridge and the services it waits for. */
function sandboxRows({ plugin, path, profile }: Registration, configPath: string): object[] {
  if (plugin) return [{ id: ROW_ID, name: rowNameFor(path) }];
  const [bridge] = readLayers().flatMap((layer) => layer.rows.filter((row) => hooksFileOf(row, layer) === path));
  const resolved = (row: unknown): object => ({
    id: dig(row, "id"),
    name: rowNameFor(entryOf(row, profile) ?? moduleOf(row)),
  });
  return [...bashServiceRows(profile).map(resolved), { ...resolved(bridge), config: { configPath } }];
}

const program: HostProgram = {
  name: "dsh",
  testedVersions: ["0.1.0-rc.8"],
  launch({ home, url, model, apiKey, registration }) {
    const folder = join(home, ".dsh");
    const hooksPath = join(folder, "hooks.json");
    // With the user's DSH_HOME, a hook would look for this session's log among theirs.
    const hooks = hooksText(registration, (command) =>
      homeAssignments().reduce((rest, assignment) => rest.replace(assignment, ""), command),
    );
    const route = { id: "agent-default-model", config: { provider: "deepseek-official", model } };
    const patches = registration ? [{ insert: sandboxRows(registration, hooksPath) }, route] : [route];
    return {
      args: ["--profile", "headless", "go"],
      files: { [patchPath(folder)]: JSON.stringify(patches), [hooksPath]: hooks },
      env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: apiKey },
    };
  },
};

export const dshWiring: Wiring = {
  host: "dsh",
  program,
  options: ["profile", "bridge"],
  folderFor({ profile }) {
    if (profile !== undefined && /^(?:|\.\.?|node_modules)$|[\\/]/.test(profile))
      throw new Error(`${JSON.stringify(profile)} is not a profile name`);
    return layerFolder(profile);
  },
  ownFiles: (folder) => Object.values(ownPaths(folder)),
  settings: (folder) => patchSettings(patchPath(folder), Object.values(ownPaths(folder))),
  plan(folder, options) {
    const { profile, bridge, mode } = options;
    if (profile !== undefined && !SHIPPED_PROFILES.includes(profile) && !existsSync(folder))
      throw new Error(`DSH has no profile "${profile}": ${folder} does not exist`);
    const { plugin, hooks } = ownPaths(folder);
    if (!bridge)
      return {
        files: { [plugin]: pluginScript("dsh", pluginWiring(options)) },
        addEntries: addRow({ name: rowNameFor(plugin) }),
      };
    const dialect = bridge === "codex" ? "dsh-codex" : "dsh";
    const command = twoShellHookCommand({ binary: installedBinary(), mode }, dialect, homeAssignments());
    return {
      files: { [hooks]: `${JSON.stringify({ hooks: hooksObject(BRIDGE_EVENTS, command) }, null, 2)}\n` },
      addEntries: addRow({ name: rowNameFor(resolveBridge(bridge, profile)), config: { configPath: hooks } }),
      remarks: [
        "A bridge can block and advise but not repair, and cannot write telemetry: use `tool-repair scan --import`.",
      ],
    };
  },
  installedHookOptions(folder) {
    const [hook] = installedHooks(tryReadJson(ownPaths(folder).hooks));
    // A bridge is resolved from the current DSH_HOME, so hooks in another home are left as they are.
    const layer = readLayers().find(({ path }) => path === patchPath(folder));
    if (!hook || !layer) return undefined;
    const bridge = hook.command.includes("--host dsh-codex") ? "codex" : "claude-code";
    return { scope: "user", profile: layer.profile, bridge, mode: modeOf(hook.command) };
  },
  inspect: () =>
    readLayers().flatMap((layer) => layer.unreadable ?? layer.rows.flatMap((row) => inspectRow(row, layer))),
  noCallAdvice: "A bridge cannot write from DSH's sandbox: use `tool-repair scan --import`.",
  adaptProbe,
};
