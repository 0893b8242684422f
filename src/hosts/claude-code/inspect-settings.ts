// What Claude Code's settings files hold for tool-repair: its hooks, and the switches that turn it off.
import { join } from "node:path";
import { meansDisabled } from "../../config/disabled.ts";
import { isOurCommand } from "../../install/hook-command.ts";
import { hookEntries, inspectHooks } from "../../install/hook-entries.ts";
import { parseSettings } from "../../install/json-settings.ts";
import { failure, mergeInspections } from "../../install/plugin-check.ts";
import { readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection } from "../../install/wiring.ts";
import { listFolder } from "../../util/files.ts";
import { dig, listOf } from "../../util/values.ts";

/** Without these, calls go unchecked or unrecorded. */
const ESSENTIAL_EVENTS = ["PreToolUse", "PostToolBatch"];
export const EVENTS = [...ESSENTIAL_EVENTS, "PostToolUseFailure", "Stop", "SubagentStop"];
export const REMEDY = "Run `tool-repair install claude-code`.";
const HOOKS_REMEDY = "Run `tool-repair install claude-code --hooks-only`, or add the entry.";
const PLUGIN_ID = "tool-repair@skills-dir";

interface SettingsSource {
  path: string;
  settings: unknown;
  managed: boolean;
}

interface Wired {
  plugin: boolean;
  /** Hooks in settings that are not managed. */
  hooks: boolean;
}

interface Switch {
  keys: string[];
  /** Claude Code reads it from managed settings alone. */
  managedOnly?: boolean;
  turnsOff(value: unknown, wired: Wired): boolean;
}

const namesSkillsFolder = (sources: unknown): boolean =>
  listOf(sources).some((source) => dig(source, "source") === "skills-dir");
const locks = (value: unknown, surface: string): boolean => value === true || listOf(value).includes(surface);

const SWITCHES: readonly Switch[] = [
  { keys: ["disableAllHooks"], turnsOff: (value) => value === true },
  { keys: ["env", "TOOL_REPAIR_DISABLE"], turnsOff: (value) => meansDisabled(String(value)) },
  { keys: ["enabledPlugins", PLUGIN_ID], turnsOff: (value, { plugin }) => plugin && value === false },
  {
    keys: ["allowManagedHooksOnly"],
    managedOnly: true,
    turnsOff: (value, { plugin, hooks }) => (plugin || hooks) && value === true,
  },
  {
    keys: ["strictPluginOnlyCustomization"],
    managedOnly: true,
    turnsOff: (value, { plugin, hooks }) => (hooks && locks(value, "hooks")) || (plugin && locks(value, "skills")),
  },
  {
    keys: ["strictKnownMarketplaces"],
    managedOnly: true,
    turnsOff: (value, { plugin }) => plugin && Array.isArray(value) && !namesSkillsFolder(value),
  },
  {
    keys: ["blockedMarketplaces"],
    managedOnly: true,
    turnsOff: (value, { plugin }) => plugin && namesSkillsFolder(value),
  },
];

export function managedFolder(): string {
  if (process.platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

function managedPaths(folder: string): string[] {
  const dropIns = join(folder, "managed-settings.d");
  const names = listFolder(dropIns).filter((name) => /^[^.].*\.json$/.test(name));
  return [join(folder, "managed-settings.json"), ...names.map((name) => join(dropIns, name))];
}

function inspectSwitch({ keys, managedOnly, turnsOff }: Switch, all: SettingsSource[], wired: Wired): Inspection[] {
  const sources = all.filter(
    ({ settings, managed }) => (managed || !managedOnly) && dig(settings, ...keys) !== undefined,
  );
  const last = sources.at(-1);
  if (!last) return [];
  // A later file overrules an earlier one, except that lists add up.
  const values = sources.map(({ settings }) => dig(settings, ...keys));
  if (!turnsOff(values.every(Array.isArray) ? values.flat() : values.at(-1), wired)) return [];
  const remedy = last.managed ? "Ask the administrator of these managed settings." : "Remove that setting.";
  return [failure("disabled", `"${keys.join(".")}" in ${last.path} turns tool-repair off`, remedy)];
}

function inspectSource({ path, settings }: SettingsSource): Inspection {
  const inspection = inspectHooks(path, settings, ESSENTIAL_EVENTS, HOOKS_REMEDY);
  const hooked = inspection.registrations.flatMap(({ commands = [] }) => commands.map(([event]) => event));
  const missing = EVENTS.filter((event) => !hooked.includes(event) && !ESSENTIAL_EVENTS.includes(event));
  if (hooked.length > 0 && missing.length > 0) {
    const detail = `${path} has no ${missing.join(" or ")} hook, so some guidance does not reach the model`;
    inspection.findings.push({ name: "hooks", status: "warn", detail, remedy: HOOKS_REMEDY });
  }
  return inspection;
}

/** `paths` are the user's and the project's files, weakest first. The files in `managed` overrule them all. */
export function inspectSettings(paths: readonly string[], managed: string, hasPlugin: boolean): Inspection {
  const sources: SettingsSource[] = [];
  const unreadable: Inspection[] = [];
  for (const path of [...paths, ...managedPaths(managed)]) {
    try {
      sources.push({ path, settings: parseSettings(withoutBom(readText(path) ?? "")), managed: !paths.includes(path) });
    } catch (error) {
      unreadable.push(failure("settings", `${path}: ${(error as Error).message}`, "Correct the file."));
    }
  }
  const hooks = sources.some(
    (source) => !source.managed && hookEntries(source.settings).some(({ command }) => isOurCommand(command)),
  );
  return mergeInspections([
    ...unreadable,
    ...sources.map(inspectSource),
    ...SWITCHES.flatMap((each) => inspectSwitch(each, sources, { plugin: hasPlugin, hooks })),
  ]);
}
