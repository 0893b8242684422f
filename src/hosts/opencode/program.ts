import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import { checkUnset, installRemedy } from "../../install/plugin-check.ts";
import { peekText } from "../../install/user-files.ts";
import type { Check, HostProgram, Registration } from "../../install/wiring.ts";
import { parseJsonc } from "../../util/jsonc.ts";
import { dig, listOf, unlessThrown } from "../../util/values.ts";

const TESTED_VERSIONS: Record<string, string[]> = { opencode: ["1.19.5", "2.2.5"], kilo: ["7.7.9"] };

const isVersion2 = (host: string, version = "1"): boolean => host === "opencode" && Number.parseInt(version, 10) >= 2;

/** Version 2 reads `plugins` in order: `-ID` turns a plugin off, `ID` turns it on again, and `*` stands for all. */
function checkNotTurnedOff(userFolder: string): Check[] {
  const switches = [userFolder, ".", ".opencode"]
    .flatMap((folder) => ["opencode.json", "opencode.jsonc"].map((name) => join(folder, name)))
    .flatMap((path) =>
      listOf(
        dig(
          unlessThrown(() => parseJsonc(peekText(path) ?? "")),
          "plugins",
        ),
      ).map((entry) => [path, String(entry)]),
    );
  const [path, entry] = switches.findLast(([, each = ""]) => /^-?(?:tool-repair|\*)$/.test(each)) ?? [];
  if (!entry?.startsWith("-")) return [];
  const detail = `"${entry}" under "plugins" in ${path} turns tool-repair off`;
  return [{ name: "disabled", status: "fail", detail, remedy: "Remove that entry." }];
}

/** Version 1 reads this folder beside the usual one, and version 2 in place of it. */
function checkConfigFolder({ path, options }: Registration): Check[] {
  const folder = process.env.OPENCODE_CONFIG_DIR;
  if (!folder || options.scope === "project") return [];
  const wanted = join(folder, "plugins", basename(path));
  if (existsSync(wanted)) return [];
  const detail = `OPENCODE_CONFIG_DIR is set, so OpenCode 2 does not load ${path}`;
  return [{ name: "disabled", status: "fail", detail, remedy: `Make ${wanted} a link to it, or unset the variable.` }];
}

function checkInterface({ path, options }: Registration, version: string | undefined): Check[] {
  if (/\bas default\b|^export default\b/m.test(peekText(path) ?? "")) return [];
  const detail = `OpenCode ${version} does not load ${path}, which was written for version 1`;
  return [{ name: "plugin", status: "fail", detail, remedy: installRemedy("opencode", options) }];
}

export function programOf(host: string, userFolder: () => string): HostProgram {
  return {
    name: host,
    testedVersions: TESTED_VERSIONS[host] ?? [],
    checkLoads: (registration, version) =>
      isVersion2(host, version)
        ? [
            ...checkInterface(registration, version),
            ...checkConfigFolder(registration),
            ...checkNotTurnedOff(process.env.OPENCODE_CONFIG_DIR || userFolder()),
          ]
        : checkUnset(`${host.toUpperCase()}_PURE`),
    launch({ home, workspace, url }, version, registration) {
      const folder = join(home, ".config", host);
      const baseUrl = `${url}/v1`;
      const options = { baseURL: baseUrl, apiKey: DUMMY_KEY };
      const provider = { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { [MODEL]: {} } } };
      const config = { model: `scripted/${MODEL}`, autoupdate: false, provider };
      return {
        // Without the flag, version 2 starts a service that outlives the run.
        args: ["run", ...(isVersion2(host, version) ? ["--standalone"] : []), "go"],
        baseUrl,
        folder: registration?.options.scope === "project" ? join(workspace, `.${host}`) : folder,
        files: { [join(folder, `${host}.json`)]: JSON.stringify(config) },
        env: { [`${host.toUpperCase()}_DISABLE_MODELS_FETCH`]: "1", KILO_NO_DAEMON: "1" },
      };
    },
  };
}
