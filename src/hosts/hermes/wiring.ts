import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { userHome } from "../../config/home.ts";
import { failure, inspectPlugin, mergeInspections } from "../../install/plugin-check.ts";
import { embeddedFile, type PluginWiring, wiringLine } from "../../install/plugin-sources.ts";
import { peekText, readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection, Wiring } from "../../install/wiring.ts";
import { appendItem, parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { dig, listOf } from "../../util/values.ts";

const NAME = "tool-repair";
const ENABLED = ["plugins", "enabled"];
const REMEDY = "Run `tool-repair install hermes`.";

const hermesHome = (): string => resolve(process.env.HERMES_HOME || join(userHome(), ".hermes"));
const inPlugin = (name: string): string => join(hermesHome(), "plugins", NAME, name);
const configPath = (): string => join(hermesHome(), "config.yaml");
const pluginList = (text: string, list: "enabled" | "disabled"): unknown[] =>
  listOf(dig(parseYaml(text).toJS(), "plugins", list));

function pluginFiles(wiring: PluginWiring): Record<string, string> {
  const files = {
    ...Object.fromEntries(
      ["plugin.yaml", "__init__.py", "tool_repair.py"].map((name) => [
        name,
        embeddedFile(`hooks-config/hermes/${name}`),
      ]),
    ),
    "wiring.py": `${wiringLine(wiring)}\n`,
  };
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [inPlugin(name), text]));
}

function strip(text: string): string {
  const index = pluginList(text, "enabled").indexOf(NAME);
  return index < 0 ? text : strip(removeItem(text, ENABLED, index));
}

function inspectConfig(): Inspection[] {
  try {
    const text = withoutBom(readText(configPath()) ?? "");
    const enabled = pluginList(text, "enabled").includes(NAME) && !pluginList(text, "disabled").includes(NAME);
    return enabled
      ? []
      : [failure("disabled", `${configPath()} does not enable the plugin`, `Run \`hermes plugins enable ${NAME}\`.`)];
  } catch (error) {
    return [failure("settings", `${configPath()}: ${(error as Error).message}`, "Correct the file.")];
  }
}

export const hermesWiring: Wiring = {
  host: "hermes",
  options: [],
  target: () => ({
    folder: hermesHome(),
    ownFiles: Object.keys(pluginFiles({ binary: "" })),
    caches: [inPlugin("__pycache__")],
    settings: {
      path: configPath(),
      strip,
      ours: (text) => pluginList(text, "enabled").filter((name) => name === NAME),
    },
  }),
  plan: (_target, { mode }, binary) => ({
    files: pluginFiles({ binary, mode }),
    addEntries: (text) => appendItem(text, ENABLED, NAME),
    remarks: ["The plugin follows Hermes's published middleware contract, but is untried on the real program."],
  }),
  inspect() {
    const present =
      existsSync(inPlugin("wiring.py")) || peekText(inPlugin("__init__.py"))?.includes("TOOL_REPAIR_WIRING");
    return mergeInspections(
      present ? [inspectPlugin(inPlugin("wiring.py"), pluginFiles, REMEDY), ...inspectConfig()] : [],
    );
  },
};
