// Installs into Hermes: a folder of Python files in one profile's home, and an entry in that home's config.yaml.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { embeddedFolder, inspectPlugin, installRemedy, pluginWiring, wiringLine } from "../../install/plugin-files.ts";
import { readText, tryReadText } from "../../install/user-files.ts";
import {
  type Check,
  checkUnset,
  type Finding,
  failure,
  type HostProgram,
  type InstallOptions,
  isCheck,
  type PluginWiring,
  unreadableSettings,
  type Wiring,
  warning,
} from "../../install/wiring.ts";
import { appendItem, parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { dig, listOf } from "../../util/values.ts";
import { activeHome, allHomes, isMissingProfile, profileAt, profileHome } from "./profiles.ts";

const NAME = "tool-repair";
const ENABLED = ["plugins", "enabled"];

const inPlugin = (home: string, name: string): string => join(home, "plugins", NAME, name);
const configPath = (home: string): string => join(home, "config.yaml");
const pluginList = (text: string, list: string): unknown => dig(parseYaml(text).toJS(), "plugins", list);
const enabledIn = (text: string): unknown[] => listOf(pluginList(text, "enabled"));

function pluginFiles(home: string, wiring: PluginWiring): Record<string, string> {
  const files = { ...embeddedFolder("hooks-config/hermes"), "wiring.py": `${wiringLine(wiring)}\n` };
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [inPlugin(home, name), text]));
}

/** This version's files, and the modules that the installed plugin imports, since another version may have had more. */
function ownFiles(home: string): string[] {
  const paths = new Set(Object.keys(pluginFiles(home, {})));
  for (const path of paths)
    for (const [, module] of (tryReadText(path) ?? "").matchAll(/^\s*from \.(\w+) import/gm))
      paths.add(inPlugin(home, `${module}.py`));
  return [...paths];
}

function removeOurEntries(text: string): string {
  const index = enabledIn(text).indexOf(NAME);
  return index < 0 ? text : removeOurEntries(removeItem(text, ENABLED, index));
}

const hasPlugin = (home: string): boolean => existsSync(inPlugin(home, "wiring.py"));

/** The plugin must be in the list `enabled` and not in `disabled`. An administrator's list overrules the user's. */
function checkEnabled(home: string): Check[] {
  const managed = configPath(process.env.HERMES_MANAGED_DIR || "/etc/hermes");
  for (const list of ["enabled", "disabled"]) {
    let path = managed;
    try {
      if (pluginList(readText(managed), list) === undefined) path = configPath(home);
      if (listOf(pluginList(readText(path), list)).includes(NAME) === (list === "enabled")) continue;
      const remedy = path === managed ? "Ask its administrator." : `Run \`hermes plugins enable ${NAME}\`.`;
      return [failure("disabled", `${path} does not enable the plugin`, remedy)];
    } catch (error) {
      return [unreadableSettings(path, error)];
    }
  }
  return [];
}

function inspectHome(home: string): Finding[] {
  const options: InstallOptions = { scope: "user", profile: home === activeHome() ? undefined : profileAt(home) };
  const found = inspectPlugin("hermes", inPlugin(home, "wiring.py"), (wiring) => pluginFiles(home, wiring), options);
  return [isCheck(found) ? found : { ...found, profile: home }, ...checkEnabled(home)];
}

/** What else keeps a plain `hermes` from loading the plugin. */
function checkEnvironment(): Check[] {
  const checks = checkUnset("HERMES_SAFE_MODE");
  if (!hasPlugin(activeHome())) {
    const detail = `Hermes's active profile, ${activeHome()}, does not have the plugin`;
    checks.push(failure("profile", detail, installRemedy("hermes")));
  }
  if (/^\s*~|\$/.test(process.env.HERMES_HOME ?? "")) {
    const detail = "HERMES_HOME holds `~` or a variable, which Hermes expands only after version 0.19.0";
    checks.push(warning("environment", detail, "Set it to an absolute path."));
  }
  return checks;
}

const program: HostProgram = {
  name: "hermes",
  testedVersions: ["0.19.0"],
  launch({ root, home, url, model, apiKey, registration }) {
    const folder = join(home, ".hermes");
    const config = {
      model: { provider: "scripted", default: model, context_length: 1_000_000 },
      providers: { scripted: { base_url: url, api_key: apiKey, api_mode: "chat_completions" } },
      plugins: { enabled: registration ? [NAME] : [] },
      // These would download programs.
      security: { tirith_enabled: false, allow_lazy_installs: false },
    };
    return {
      args: ["chat", "-Q", "-q", "go"],
      folder,
      files: { [configPath(folder)]: JSON.stringify(config) },
      // An administrator's config could name a real provider.
      env: { HERMES_HOME: folder, HERMES_MANAGED_DIR: join(root, "tmp") },
    };
  },
};

export const hermesWiring: Wiring = {
  host: "hermes",
  program,
  options: ["profile"],
  folderFor: ({ profile }) => (profile === undefined ? activeHome() : profileHome(profile)),
  ownFiles,
  settings: (home) => ({
    path: configPath(home),
    ourEntries: (text) => enabledIn(text).filter((name) => name === NAME),
    removeOurEntries,
  }),
  cacheFolder: (home) => inPlugin(home, "__pycache__"),
  plan(home, options) {
    if (isMissingProfile(home))
      throw new Error(`${home} does not exist. Run \`hermes profile create ${basename(home)}\` first.`);
    return { files: pluginFiles(home, pluginWiring(options)), addEntries: (text) => appendItem(text, ENABLED, NAME) };
  },
  inspect() {
    const homes = allHomes().filter(hasPlugin);
    return homes.length > 0 ? [...homes.flatMap(inspectHome), ...checkEnvironment()] : [];
  },
};
