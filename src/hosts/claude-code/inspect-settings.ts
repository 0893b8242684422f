// What Claude Code's settings files hold for tool-repair: its hooks, and the switches that turn it off.
import { dirname, join } from "node:path";
import { isOurCommand } from "../../install/hook-command.ts";
import { hookEntries, inspectHooks } from "../../install/hook-entries.ts";
import { parseSettings } from "../../install/json-settings.ts";
import { failure, mergeInspections } from "../../install/plugin-check.ts";
import { readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection } from "../../install/wiring.ts";
import { listFolder } from "../../util/files.ts";
import { tryParse } from "../../util/values.ts";
import { claudeFolder } from "./folders.ts";
import { CURRENT_EVENTS, type HookEvents } from "./hook-events.ts";
import { inspectSwitches, type SettingsSource } from "./off-switches.ts";

const HOOKS_REMEDY = "Run `tool-repair install claude-code --hooks-only`, or add the entry.";

export function managedFolder(): string {
  if (process.platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

function managedPaths(folder: string): string[] {
  const dropIns = join(folder, "managed-settings.d");
  const names = listFolder(dropIns).filter((name) => /^[^.].*\.json$/.test(name));
  return [join(folder, "managed-settings.json"), ...names.map((name) => join(dropIns, name))];
}

function inspectSource({ path, settings, managed, isPlainJson }: SettingsSource, events: HookEvents): Inspection {
  const scope = managed || dirname(path) === claudeFolder() ? "user" : "project";
  const { registrations, findings } = inspectHooks(
    path,
    settings,
    events.essential,
    { scope, hooksOnly: true },
    HOOKS_REMEDY,
  );
  const hooked = registrations.flatMap(({ commands = [] }) => commands.map(([event]) => event));
  if (hooked.length === 0) return { registrations, findings };
  const missing = events.all.filter((event) => !hooked.includes(event) && !events.essential.includes(event));
  const unknown = CURRENT_EVENTS.all.filter((event) => hooked.includes(event) && !events.all.includes(event));
  if (missing.length > 0) {
    const detail = `${path} has no ${missing.join(" or ")} hook, so some notes do not reach the model`;
    findings.push({ name: "hooks", status: "warn", detail, remedy: HOOKS_REMEDY });
  }
  if (unknown.length > 0) {
    const detail = `Claude Code ${events.oldVersion} may skip all of ${path}, for not knowing ${unknown.join(" or ")}`;
    findings.push({ name: "hooks", status: "fail", detail, remedy: `Update Claude Code. Or: ${HOOKS_REMEDY}` });
  }
  if (!isPlainJson) {
    const detail = `${path} has a comment or a trailing comma, and Claude Code runs no hook from such a file`;
    findings.push({ name: "settings", status: "warn", detail, remedy: "Make it plain JSON." });
  }
  return { registrations, findings };
}

export interface SettingsPlaces {
  /** The user's and the project's files, weakest first. */
  paths: readonly string[];
  /** The folder of the files that overrule them all. */
  managed: string;
}

export function inspectSettings(
  { paths, managed }: SettingsPlaces,
  hasPlugin: boolean,
  events: HookEvents,
): Inspection {
  const sources: SettingsSource[] = [];
  const unreadable: Inspection[] = [];
  for (const path of [...paths, ...managedPaths(managed)]) {
    try {
      const text = withoutBom(readText(path) ?? "");
      const isPlainJson = tryParse(text) !== undefined;
      sources.push({ path, settings: parseSettings(text), managed: !paths.includes(path), isPlainJson });
    } catch (error) {
      unreadable.push(failure("settings", `${path}: ${(error as Error).message}`, "Correct the file."));
    }
  }
  const hooks = sources.some(
    (source) => !source.managed && hookEntries(source.settings).some(({ command }) => isOurCommand(command)),
  );
  return mergeInspections([
    ...unreadable,
    ...sources.map((source) => inspectSource(source, events)),
    ...inspectSwitches(sources, { plugin: hasPlugin, hooks }),
  ]);
}
