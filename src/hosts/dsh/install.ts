// Installs into DSH, as a native plugin or as command hooks behind a bridge. Either is one row in a patch file.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { hooksObject, hooksText, installedHooks, modeOf, twoShellHookCommand } from "../../install/hooks.ts";
import { inspectPlugin, installRemedy, pluginScript, pluginWiring } from "../../install/plugin-files.ts";
import { installedBinary } from "../../install/state-folder.ts";
import { tryReadJson } from "../../install/user-files.ts";
import {
  type Finding,
  failure,
  failureIfThrown,
  type HostProgram,
  isCheck,
  isRegistration,
  type Plan,
  type Registration,
  type Wiring,
} from "../../install/wiring.ts";
import { appendItem } from "../../install/yaml-settings.ts";
import { checkConfig } from "../../state/config/settings.ts";
import {
  adaptProbe,
  BRIDGE_EVENTS,
  homeAssignments,
  hooksFileOf,
  inspectBridge,
  resolveBridge,
  rowsForSandbox,
} from "./bridge.ts";
import {
  type Layer,
  layerFolder,
  parsePatches,
  patchPath,
  patchSettings,
  type Row,
  readLayers,
  rowNameFor,
  rowsOf,
} from "./patch-file.ts";

const ROW_ID = "tool-repair";
/** DSH creates these on first use. */
const SHIPPED_PROFILES = ["web", "headless"];

/** These lie beside the patch file and not in our state folder, because DSH does not start if a row's file is gone. */
function ownPaths(folder: string): { plugin: string; hooks: string } {
  return { plugin: join(folder, "tool-repair", "plugin.mjs"), hooks: join(folder, "tool-repair", "hooks.json") };
}

function addRow(row: object): Plan["addEntries"] {
  return (text) => {
    if (rowsOf(parsePatches(text)).some(({ id }) => id === ROW_ID)) {
      throw new Error(
        `it has a row with the id "${ROW_ID}" that install did not write. Remove that row, then install again`,
      );
    }
    return appendItem(text, [], { insert: [{ id: ROW_ID, ...row }] });
  };
}

function inspectNativePlugin({ module: file, config }: Row, { path, profile }: Layer): Finding[] {
  if (!/tool-repair[\\/]plugin\.mjs$/.test(file)) return [];
  return [
    inspectPlugin("dsh", file, (wiring) => ({ [file]: pluginScript("dsh", wiring) }), { scope: "user", profile }),
    ...failureIfThrown("config", `the row in ${path}`, "Correct the row's config.", () => checkConfig(config ?? {})),
  ];
}

function inspectRow(row: Row, layer: Layer): Finding[] {
  const hooksFile = hooksFileOf(row, layer);
  const findings = hooksFile ? inspectBridge(row, hooksFile, layer.profile) : inspectNativePlugin(row, layer);
  if (!findings.some(isRegistration)) return findings;
  const where = `the row in ${layer.path}`;
  if (row.isDisabled) findings.push(failure("disabled", `${where} is disabled`, 'Remove "disabled: true".'));
  if (row.name !== rowNameFor(row.name)) {
    const detail = `${where} stops DSH from starting: its name must be ${rowNameFor(row.name)}`;
    findings.push(failure("wiring", detail, installRemedy("dsh")));
  }
  return findings.map((finding) => (isCheck(finding) ? finding : { ...finding, profile: layer.profile }));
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
    const rowsFor = ({ plugin, path, profile }: Registration): object[] =>
      plugin ? [{ id: ROW_ID, name: rowNameFor(path) }] : rowsForSandbox(path, profile, hooksPath);
    const patches = registration ? [{ insert: rowsFor(registration) }, route] : [route];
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
