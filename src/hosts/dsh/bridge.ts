// A bridge is a DSH plugin that runs command hooks written for Claude Code or Codex. A bridge that cannot load stops DSH
// from starting, so `install --bridge` and `doctor` try it first.
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Assignments, assignments } from "../../install/hooks.ts";
import { embeddedFile } from "../../install/plugin-files.ts";
import { tryReadJson, tryReadText } from "../../install/user-files.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { dshHome, layerFolder, patchPath, sessionsFolder, usualHome } from "./folders.ts";
import { insertedRows, moduleOf, patchedRow, patchesFor } from "./patch-file.ts";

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
export function entryOf(row: unknown, profile: string | undefined): string | undefined {
  const name = moduleOf(row);
  if (!isAbsolute(name)) return findPackageEntry(name, profile);
  return existsSync(name) ? name : undefined;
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
export function bashServiceRows(profile: string | undefined): unknown[] {
  return insertedRows(patchesFor(profile)).filter((row) => {
    const entry = entryOf(row, profile);
    return dig(row, "disabled") !== true && /\bprovide\(\s*["'`]bash["'`]/.test((entry && tryReadText(entry)) ?? "");
  });
}

function providesBashService(profile: string | undefined): boolean {
  if (findPackageEntry("@deepseek-ai/dsh-bash", profile) && !findPackageEntry("@deepseek-ai/dsh-shell", profile))
    return true;
  return bashServiceRows(profile).length > 0;
}

/** Throws, with the remedy, if a row for the plugin at `entry` would stop DSH from starting. */
export function checkActivates(entry: string, profile: string | undefined): void {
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
export function checkFindsLog(entry: string, commands: readonly string[], profile: string | undefined): void {
  const row = patchedRow(LOG_ROW, patchesFor(profile));
  if (dig(row, "disabled") === true) throw new Error(`the row "${LOG_ROW.id}" is disabled, so no log is written`);
  const sendsPath = tryReadText(entry)?.includes(".locate(");
  if (sendsPath) return;
  const root = textOf(dig(row, "config", "root"));
  if (root !== undefined && !isUsualRoot(root))
    throw new Error(`this bridge sends no log path, and the logs are in ${root}, not in ${sessionsFolder()}`);
  if (dshHome() !== usualHome() && !commands.every((command) => command.includes("DSH_HOME=")))
    throw new Error(
      `this bridge sends no log path and DSH hides DSH_HOME from hooks, so each command must start with ${homeAssignments()[process.platform === "win32" ? 1 : 0].trim()}`,
    );
}

/** `doctor`'s test call as the Codex bridge would send it, with the real arguments in a log file. */
export function adaptProbe(payload: Record<string, unknown>, command: string, folder: string): object {
  if (!command.includes("dsh-codex")) return payload;
  const log = join(folder, "session.jsonl");
  const data = { callId: payload.tool_use_id, name: payload.tool_name, arguments: JSON.stringify(payload.tool_input) };
  writeFileSync(log, `${JSON.stringify({ type: "tool/call", data })}\n`);
  return { ...payload, tool_input: { command: "" }, turn_id: "1", transcript_path: log };
}
