// Installs into pi, which loads a plugin file from its folder of extensions.
import { basename, dirname, join } from "node:path";
import { singleFileWiring } from "../../install/plugin-files.ts";
import { tryReadJson } from "../../install/user-files.ts";
import { type Check, type HostProgram, type Registration, turnedOffBy, type Wiring } from "../../install/wiring.ts";
import { dig, listOf } from "../../util/values.ts";

const FILE = "extensions/tool-repair.js";

/** In `extensions`, `!GLOB` turns files off, `+PATH` turns one on again, and `-PATH`, from `pi config`, overrules both. */
function checkLoads({ path }: Registration): Check[] {
  const settings = join(dirname(dirname(path)), "settings.json");
  const entries = listOf(dig(tryReadJson(settings), "extensions")).map(String);
  const exact = (sign: string): string | undefined =>
    entries.find((entry) => [FILE, `./${FILE}`, path].some((name) => entry === sign + name));
  const excluding = entries.find(
    (entry) =>
      entry.startsWith("!") && [FILE, basename(FILE), path].some((name) => new Bun.Glob(entry.slice(1)).match(name)),
  );
  const entry = exact("-") ?? (exact("+") ? undefined : excluding);
  if (entry === undefined) return [];
  return [turnedOffBy(`"${entry}" under "extensions"`, settings, "Remove that entry, or use `pi config`.")];
}

const program: HostProgram = {
  name: "pi",
  testedVersions: ["1.10.0"],
  launch({ home, workspace, url, model, apiKey, registration }) {
    const folder = join(home, ".pi", "agent");
    const inProject = registration?.options.scope === "project";
    const scripted = { baseUrl: url, api: "openai-completions", apiKey, models: [{ id: model }] };
    return {
      args: ["--provider", "scripted", "--model", model, ...(inProject ? ["--approve"] : []), "-p", "go"],
      folder: inProject ? join(workspace, ".pi") : folder,
      files: { [join(folder, "models.json")]: JSON.stringify({ providers: { scripted } }) },
      env: { PI_OFFLINE: "1" },
    };
  },
};

export function piWiring(userFolder: () => string): Wiring {
  return { ...singleFileWiring("pi", { userFolder, projectFolder: ".pi", file: FILE }), program, checkLoads };
}
