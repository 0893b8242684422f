import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { checkUnset, failure, inspectPlugin, installRemedy, mergeInspections } from "../../install/plugin-check.ts";
import { embeddedFolder, type PluginWiring, wiringLine } from "../../install/plugin-sources.ts";
import { peekText, readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection, InstallOptions, Wiring } from "../../install/wiring.ts";
import { appendItem, parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { dig, listOf } from "../../util/values.ts";
import { activeHome, allHomes, isMissingProfile, profileAt, profileHome } from "./profiles.ts";
import { hermesProgram } from "./program.ts";

const NAME = "tool-repair";
const ENABLED = ["plugins", "enabled"];
/** An upgrade or an uninstall removes those of them that this version does not have. */
const FILES_OF_0_2 = ["decisions.py", "tool_search.py"];
const REMEDY = installRemedy("hermes");

const inPlugin = (home: string, name: string): string => join(home, "plugins", NAME, name);
const configPath = (home: string): string => join(home, "config.yaml");
const pluginList = (text: string, list: string): unknown => dig(parseYaml(text).toJS(), "plugins", list);
const enabledIn = (text: string): unknown[] => listOf(pluginList(text, "enabled"));

function pluginFiles(home: string, wiring: PluginWiring): Record<string, string> {
  const files = { ...embeddedFolder("hooks-config/hermes"), "wiring.py": `${wiringLine(wiring)}\n` };
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [inPlugin(home, name), text]));
}

function strip(text: string): string {
  const index = enabledIn(text).indexOf(NAME);
  return index < 0 ? text : strip(removeItem(text, ENABLED, index));
}

const hasPlugin = (home: string): boolean =>
  existsSync(inPlugin(home, "wiring.py")) || !!peekText(inPlugin(home, "__init__.py"))?.includes("TOOL_REPAIR_WIRING");

/** An administrator's config overrules the user's, list by list. */
function inspectList(home: string, list: "enabled" | "disabled"): Inspection[] {
  const managed = configPath(process.env.HERMES_MANAGED_DIR || "/etc/hermes");
  let path = managed;
  try {
    const listAt = (): unknown => pluginList(withoutBom(readText(path) ?? ""), list);
    if (listAt() === undefined) path = configPath(home);
    if (listOf(listAt()).includes(NAME) === (list === "enabled")) return [];
    const remedy = path === managed ? "Ask its administrator." : `Run \`hermes plugins enable ${NAME}\`.`;
    return [failure("disabled", `${path} does not enable the plugin`, remedy)];
  } catch (error) {
    return [failure("settings", `${path}: ${(error as Error).message}`, "Correct the file.")];
  }
}

function inspectHome(home: string): Inspection {
  const options: InstallOptions = { scope: "user", profile: home === activeHome() ? undefined : profileAt(home) };
  const { registrations, findings } = mergeInspections([
    inspectPlugin("hermes", inPlugin(home, "wiring.py"), (wiring) => pluginFiles(home, wiring), options),
    ...[...inspectList(home, "enabled"), ...inspectList(home, "disabled")].slice(0, 1),
  ]);
  return { registrations: registrations.map((each) => ({ ...each, profile: home })), findings };
}

/** What else keeps a plain `hermes` from loading the plugin. */
function inspectLaunch(): Inspection[] {
  const { HERMES_HOME = "" } = process.env;
  const found: Inspection[] = [{ registrations: [], findings: checkUnset("HERMES_SAFE_MODE") }];
  if (!hasPlugin(activeHome()))
    found.push(failure("profile", `Hermes's active profile, ${activeHome()}, does not have the plugin`, REMEDY));
  if (/^\s*~|\$/.test(HERMES_HOME)) {
    const detail = "HERMES_HOME holds `~` or a variable, which Hermes expands only after version 0.19.0";
    const remedy = "Set it to an absolute path.";
    found.push({ registrations: [], findings: [{ name: "environment", status: "warn", detail, remedy }] });
  }
  return found;
}

export const hermesWiring: Wiring = {
  host: "hermes",
  program: hermesProgram,
  options: ["profile"],
  target({ profile }) {
    const home = profile === undefined ? activeHome() : profileHome(profile);
    return {
      folder: home,
      ownFiles: [
        ...new Set([...Object.keys(pluginFiles(home, {})), ...FILES_OF_0_2.map((name) => inPlugin(home, name))]),
      ],
      caches: [inPlugin(home, "__pycache__")],
      settings: { path: configPath(home), strip, ours: (text) => enabledIn(text).filter((name) => name === NAME) },
    };
  },
  plan({ folder }, { mode }, binary) {
    if (isMissingProfile(folder))
      throw new Error(`${folder} does not exist. Run \`hermes profile create ${basename(folder)}\` first.`);
    return { files: pluginFiles(folder, { binary, mode }), addEntries: (text) => appendItem(text, ENABLED, NAME) };
  },
  inspect() {
    const wired = allHomes().filter(hasPlugin);
    return mergeInspections(wired.length > 0 ? [...wired.map(inspectHome), ...inspectLaunch()] : []);
  },
};
