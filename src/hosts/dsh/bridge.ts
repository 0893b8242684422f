// A bridge is a DSH plugin that runs command hooks written for Claude Code or Codex. A bridge that cannot load stops DSH
// from starting, so `install --bridge` and `doctor` try it first.

import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Assignments, assignments, inspectHooks } from "../../install/hooks.ts";
import { embeddedFile, installRemedy } from "../../install/plugin-files.ts";
import { tryReadJson, tryReadText } from "../../install/user-files.ts";
import { type Finding, failure, failureIfThrown, isRegistration } from "../../install/wiring.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { dshHome, sessionsFolder, usualHome } from "./folders.ts";
import {
  type Layer,
  layerFolder,
  layerProfiles,
  patchesFor,
  patchPath,
  type Row,
  readLayers,
  readRow,
  rowNameFor,
  rowsOf,
} from "./patch-file.ts";

export const BRIDGE_EVENTS = ["PreToolUse", "PostToolUse", "Stop"];
const LOAD_MILLISECONDS = 20_000;
const LOG_ROW = { id: "session-persistence-jsonl" };

function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

/** Looks where DSH does, in the profile and the folder that profiles share, then beside DSH itself. */
function findPackageEntry(name: string, profile: string | undefined): string | undefined {
  const dsh = Bun.which("dsh");
  const folders = [layerFolder(profile), join(dshHome(), "profiles"), ...(dsh ? ancestors(realpathSync(dsh)) : [])];
  for (const root of folders.map((folder) => join(folder, "node_modules", name))) {
    const manifest = tryReadJson(join(root, "package.json"));
    const exported = dig(manifest, "exports", ".");
    const entry = join(
      root,
      textOf(dig(exported, "default")) ?? textOf(exported) ?? textOf(dig(manifest, "main")) ?? "index.js",
    );
    if (manifest !== undefined && existsSync(entry)) return entry;
  }
  return undefined;
}

/** The file that DSH loads for a row, if there is one. */
function entryOf({ module }: Row, profile: string | undefined): string | undefined {
  if (!isAbsolute(module)) return findPackageEntry(module, profile);
  return existsSync(module) ? module : undefined;
}

/** The services that a plugin waits for. Loading it as DSH does also shows whether its peers resolve. */
function servicesNeededBy(entry: string): unknown[] {
  const node = Bun.which("node");
  if (!node) throw new Error("there is no `node` on the PATH to try the bridge with. DSH needs Node 22.19 or later");
  const script =
    "import(process.argv[1]).then((plugin) => console.log(JSON.stringify(plugin.inject ?? [])), (error) => { console.error(error.message); process.exitCode = 1; })";
  const done = Bun.spawnSync([node, "-e", script, pathToFileURL(entry).href], { timeout: LOAD_MILLISECONDS });
  if (done.success) return listOf(tryParse(done.stdout.toString()));
  throw new Error(
    `${entry} does not load (${done.stderr.toString().split("\n")[0]}). Unpack its peer packages, such as @deepseek-ai/dsh-hook-protocol, beside it`,
  );
}

/** The user's rows that provide a service named `bash`. */
function bashServiceRows(profile: string | undefined): Row[] {
  return rowsOf(patchesFor(profile)).filter((row) => {
    const entry = entryOf(row, profile);
    return !row.isDisabled && /\bprovide\(\s*["'`]bash["'`]/.test((entry && tryReadText(entry)) ?? "");
  });
}

function providesBashService(profile: string | undefined): boolean {
  if (findPackageEntry("@deepseek-ai/dsh-bash", profile) && !findPackageEntry("@deepseek-ai/dsh-shell", profile))
    return true;
  return bashServiceRows(profile).length > 0;
}

/** Throws, with the remedy, if a row for the plugin at `entry` would stop DSH from starting. */
function checkActivates(entry: string, profile: string | undefined): void {
  if (!servicesNeededBy(entry).includes("bash") || providesBashService(profile)) return;
  throw new Error(
    [
      'the bridge waits for a service named "bash", which this DSH calls "shell", so DSH would not start.',
      "Leave out --bridge to get the native plugin, or save this as a file:",
      "",
      embeddedFile("hooks-config/dsh/bash-service.mjs"),
      `and add to ${patchPath(layerFolder(profile))}:`,
      "",
      "- insert:",
      "    - id: bash-service",
      "      name: /absolute/path/to/bash-service.mjs",
    ].join("\n"),
  );
}

/** The absolute path of a bridge that will work. DSH resolves a bare name only from the profile's folder. */
export function resolveBridge(bridge: string, profile: string | undefined): string {
  const name = `@deepseek-ai/dsh-hooks-${bridge}`;
  const entry = findPackageEntry(name, profile);
  if (!entry) {
    throw new Error(
      `${name} cannot be resolved, and a row that names it would stop DSH from starting. Fetch it and @deepseek-ai/dsh-hook-protocol with \`npm pack\`, unpack both into DSH's node_modules and put \`dsh\` on the PATH; or leave out --bridge to get the native plugin`,
    );
  }
  checkActivates(entry, profile);
  return entry;
}

/** What a hook's command must set, because DSH takes every `DSH_*` variable out of a hook's environment. */
export function homeAssignments(): Assignments {
  return dshHome() === usualHome() ? ["", ""] : assignments("DSH_HOME", dshHome());
}

function isUsualRoot(root: string): boolean {
  return /^dshHomePath\(['"]sessions['"]\)$/.test(root) || resolve(root) === sessionsFolder();
}

/**
 * Throws, with the cause, if the `commands` that the bridge at `entry` runs would not find their session's log. They
 * need it for schemas, and behind the Codex bridge for the arguments too. Bridges after 0.1.0-rc.8 send no log path.
 */
function checkFindsLog(entry: string, commands: readonly string[], profile: string | undefined): void {
  const row = readRow(LOG_ROW, patchesFor(profile));
  if (row.isDisabled) throw new Error(`the row "${LOG_ROW.id}" is disabled, so no log is written`);
  const sendsPath = tryReadText(entry)?.includes(".locate(");
  if (sendsPath) return;
  const root = textOf(dig(row.config, "root"));
  if (root !== undefined && !isUsualRoot(root))
    throw new Error(`this bridge sends no log path, and the logs are in ${root}, not in ${sessionsFolder()}`);
  if (dshHome() !== usualHome() && !commands.every((command) => command.includes("DSH_HOME=")))
    throw new Error(
      `this bridge sends no log path and DSH hides DSH_HOME from hooks, so each command must start with ${homeAssignments()[process.platform === "win32" ? 1 : 0].trim()}`,
    );
}

/** The file of hooks that a row gives to a bridge, or `undefined` for any other row. */
export function hooksFileOf({ module, config }: Row, { path }: Layer): string | undefined {
  const configPath = textOf(dig(config, "configPath"));
  return configPath && module.includes("dsh-hooks-") ? resolve(dirname(path), configPath) : undefined;
}

/** Whether DSH runs tool-repair as a command hook. DSH's sandbox then keeps it from writing telemetry. */
export function isBridgeWired(): boolean {
  return readLayers()
    .flatMap((layer) => layer.rows.flatMap((row) => hooksFileOf(row, layer) ?? []))
    .some((hooksFile) => tryReadText(hooksFile)?.includes("tool-repair"));
}

export function inspectBridge(row: Row, hooksFile: string, profile: string | undefined): Finding[] {
  const remedy = installRemedy("dsh");
  if (hooksFile.includes("tool-repair") && !existsSync(hooksFile))
    return [failure("hooks", `${hooksFile} is missing`, remedy)];
  const config = tryReadJson(hooksFile);
  const settings = { hooks: dig(config, "hooks") ?? config };
  const bridge = row.module.includes("dsh-hooks-codex") ? "codex" : "claude-code";
  const findings = inspectHooks(hooksFile, settings, BRIDGE_EVENTS, { scope: "user", profile, bridge }, remedy);
  const commands = findings.find(isRegistration)?.hooks?.map(({ command }) => command);
  if (!commands) return findings;

  const entry = entryOf(row, profile);
  const startRemedy = "DSH will not start until this is mended, or the row removed.";
  if (!entry) return [...findings, failure("bridge", `${row.module}: it cannot be resolved`, startRemedy)];
  const logRemedy = "Most calls go unchecked until this is mended. `tool-repair install dsh` needs no log.";
  const logFailures = (profile === undefined ? layerProfiles() : [profile]).flatMap((each) =>
    failureIfThrown("session log", entry, logRemedy, () => checkFindsLog(entry, commands, each)),
  );
  return [
    ...findings,
    ...failureIfThrown("bridge", row.module, startRemedy, () => checkActivates(entry, profile)),
    ...logFailures.slice(0, 1),
  ];
}

/** For `doctor --live`: the bridge that runs `hooksFile` and the services that it waits for, with hooks from `configPath`. */
export function rowsForSandbox(hooksFile: string, profile: string | undefined, configPath: string): object[] {
  const bridges = readLayers().flatMap((layer) => layer.rows.filter((row) => hooksFileOf(row, layer) === hooksFile));
  const resolved = (row: Row): object => ({ id: row.id, name: rowNameFor(entryOf(row, profile) ?? row.module) });
  const bridge = bridges.slice(0, 1).map((row) => ({ ...resolved(row), config: { configPath } }));
  return [...bashServiceRows(profile).map(resolved), ...bridge];
}

/** `doctor`'s test call as the Codex bridge would send it, with the real arguments in a log file. */
export function adaptProbe(payload: Record<string, unknown>, command: string, folder: string): object {
  if (!command.includes("dsh-codex")) return payload;
  const log = join(folder, "session.jsonl");
  const data = { callId: payload.tool_use_id, name: payload.tool_name, arguments: JSON.stringify(payload.tool_input) };
  writeFileSync(log, `${JSON.stringify({ type: "tool/call", data })}\n`);
  return { ...payload, tool_input: { command: "" }, turn_id: "1", transcript_path: log };
}
