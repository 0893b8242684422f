// Installs into OpenCode and its fork Kilo, which load a plugin file from a folder that is named after the host.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { singleFileWiring } from "../../install/plugin-files.ts";
import { tryReadText } from "../../install/user-files.ts";
import {
  type Check,
  checkUnset,
  failure,
  type HostProgram,
  type Registration,
  turnedOffBy,
  type Wiring,
} from "../../install/wiring.ts";
import { userHome } from "../../state/config/environment.ts";
import { parseJsonc } from "../../util/jsonc.ts";
import { dig, listOf, unlessThrown } from "../../util/values.ts";

const TESTED_VERSIONS: Record<string, string[]> = { opencode: ["1.19.5", "2.2.5"], kilo: ["7.7.9"] };

const isVersion2 = (host: string, version = "1"): boolean => host === "opencode" && Number.parseInt(version, 10) >= 2;

/** Version 2 reads `plugins` in order: `-ID` turns a plugin off, `ID` turns it on again, and `*` stands for all. */
function checkNotTurnedOff(userFolder: string): Check[] {
  const entries = [userFolder, ".", ".opencode"]
    .flatMap((folder) => ["opencode.json", "opencode.jsonc"].map((name) => join(folder, name)))
    .flatMap((path) => {
      const config = unlessThrown(() => parseJsonc(tryReadText(path) ?? ""));
      return listOf(dig(config, "plugins")).map((entry) => ({ path, entry: String(entry) }));
    });
  const last = entries.findLast(({ entry }) => /^-?(?:tool-repair|\*)$/.test(entry));
  if (!last?.entry.startsWith("-")) return [];
  return [turnedOffBy(`"${last.entry}" under "plugins"`, last.path, "Remove that entry.")];
}

/** Version 1 reads OPENCODE_CONFIG_DIR beside the usual folder, and version 2 in place of it. */
function checkConfigFolder({ path, options }: Registration): Check[] {
  const folder = process.env.OPENCODE_CONFIG_DIR;
  if (!folder || options.scope === "project") return [];
  const wanted = join(folder, "plugins", basename(path));
  if (existsSync(wanted)) return [];
  const detail = `OPENCODE_CONFIG_DIR is set, so OpenCode 2 does not load ${path}`;
  return [failure("disabled", detail, `Make ${wanted} a link to it, or unset the variable.`)];
}

function programOf(host: string): HostProgram {
  return {
    name: host,
    testedVersions: TESTED_VERSIONS[host] ?? [],
    launch({ home, workspace, url, model, apiKey, version, registration }) {
      const folder = join(home, ".config", host);
      const options = { baseURL: url, apiKey };
      const provider = { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { [model]: {} } } };
      const config = { model: `scripted/${model}`, autoupdate: false, provider };
      return {
        // Without the flag, version 2 starts a service that outlives the run.
        args: ["run", ...(isVersion2(host, version) ? ["--standalone"] : []), "go"],
        folder: registration?.options.scope === "project" ? join(workspace, `.${host}`) : folder,
        files: { [join(folder, `${host}.json`)]: JSON.stringify(config) },
        env: { [`${host.toUpperCase()}_DISABLE_MODELS_FETCH`]: "1", KILO_NO_DAEMON: "1" },
      };
    },
  };
}

export function wiringFor(host: string): Wiring {
  const userFolder = (): string => join(process.env.XDG_CONFIG_HOME || join(userHome(), ".config"), host);
  return {
    // These hosts ignore a plugin that ends in `.mjs`.
    ...singleFileWiring(host, { userFolder, projectFolder: `.${host}`, file: "plugins/tool-repair.js" }),
    program: programOf(host),
    checkLoads: (registration, version) =>
      isVersion2(host, version)
        ? [...checkConfigFolder(registration), ...checkNotTurnedOff(process.env.OPENCODE_CONFIG_DIR || userFolder())]
        : checkUnset(`${host.toUpperCase()}_PURE`),
  };
}
