// The settings of Claude Code that keep tool-repair from running.
import { meansDisabled } from "../../config/environment.ts";
import { failure } from "../../install/plugin-check.ts";
import type { Inspection } from "../../install/wiring.ts";
import { dig, listOf } from "../../util/values.ts";
import { MOD_PLUGIN } from "./mod-api.ts";

const PLUGIN_ID = `${MOD_PLUGIN}@skills-dir`;

export interface SettingsSource {
  path: string;
  settings: unknown;
  managed: boolean;
  /** With no comment or trailing comma, which we read and Claude Code does not. */
  isPlainJson: boolean;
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
    turnsOff: (value, { plugin, hooks }) =>
      ((plugin || hooks) && locks(value, "hooks")) || (plugin && locks(value, "skills")),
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

export function inspectSwitches(sources: SettingsSource[], wired: Wired): Inspection[] {
  return SWITCHES.flatMap((each) => inspectSwitch(each, sources, wired));
}
