// DSH's `cordis.patch.yml`: a list of patches, each of which inserts rows (one for each plugin) or changes a row by id.
// DSH's home has one that applies to all profiles, and each profile may have its own.
import { isAbsolute, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { readText, tryReadText } from "../../install/user-files.ts";
import { type Check, type SettingsFile, unreadableSettings } from "../../install/wiring.ts";
import { parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { listFolder } from "../../util/files.ts";
import { dig, listOf, textOf, unlessThrown } from "../../util/values.ts";
import { dshHome } from "./folders.ts";

export interface Row {
  id: unknown;
  name: string;
  /** The file or package that `name` stands for. */
  module: string;
  config: unknown;
  isDisabled: boolean;
}

/** One patch file. It applies to one profile or, if `profile` is undefined, to all. */
export interface Layer {
  path: string;
  profile: string | undefined;
  rows: Row[];
  unreadable?: Check;
}

export function layerFolder(profile: string | undefined): string {
  return profile === undefined ? dshHome() : join(dshHome(), "profiles", profile);
}

export const patchPath = (folder: string): string => join(folder, "cordis.patch.yml");

/** The profile of each layer, starting with `undefined` for the home's. */
export function layerProfiles(): (string | undefined)[] {
  return [undefined, ...listFolder(join(dshHome(), "profiles")).filter((name) => name !== "node_modules")];
}

export function parsePatches(text: string): unknown[] {
  const patches: unknown = parseYaml(text).toJS() ?? [];
  if (!Array.isArray(patches)) throw new Error("its top level is not a list");
  return patches;
}

/** The patches that apply to a profile, in the order that DSH applies them. */
export function patchesFor(profile: string | undefined): unknown[] {
  return [...new Set([profile, undefined])].flatMap((layer) =>
    parsePatches(tryReadText(patchPath(layerFolder(layer))) ?? ""),
  );
}

/** Reads a row. Those of the `patches` that have its id overrule its fields. */
export function readRow(inserted: unknown, patches: readonly unknown[] = []): Row {
  const row = Object.assign({}, inserted, ...patches.filter((patch) => dig(patch, "id") === dig(inserted, "id")));
  const name = textOf(row.name) ?? "";
  const module = unlessThrown(() => fileURLToPath(name)) ?? name;
  return { id: row.id, name, module, config: row.config, isDisabled: row.disabled === true };
}

export function rowsOf(patches: readonly unknown[]): Row[] {
  return patches.flatMap((patch) => listOf(dig(patch, "insert"))).map((row) => readRow(row, patches));
}

export function readLayers(): Layer[] {
  return layerProfiles().map((profile) => {
    const path = patchPath(layerFolder(profile));
    try {
      return { path, profile, rows: rowsOf(parsePatches(readText(path))) };
    } catch (error) {
      return { path, profile, rows: [], unreadable: unreadableSettings(path, error) };
    }
  });
}

/** DSH imports a row's name as a URL, in which these characters of a path mean something else. */
export function rowNameFor(path: string): string {
  return isAbsolute(path) && /[#%?\\\t\n\r]/.test(path) ? pathToFileURL(path).href : path;
}

/** A patch file in which the rows that name one of `ownFiles` are ours. */
export function patchSettings(path: string, ownFiles: readonly string[]): SettingsFile {
  const isOurs = ({ module, config }: Row): boolean =>
    ownFiles.some((file) => file === module || file === dig(config, "configPath"));
  const rowsByPatch = (text: string): Row[][] => parsePatches(text).map((patch) => rowsOf([patch]));
  const removeOurEntries = (text: string): string => {
    const lists = rowsByPatch(text);
    const index = lists.findIndex((rows) => rows.some(isOurs));
    const rows = lists[index];
    if (!rows) return text;
    return removeOurEntries(
      rows.length === 1 ? removeItem(text, [], index) : removeItem(text, [index, "insert"], rows.findIndex(isOurs)),
    );
  };
  // A row's `config` is the user's to fill in, so it does not count as a difference.
  const ourEntries = (text: string): unknown[] =>
    rowsByPatch(text).flatMap((rows) => rows.filter(isOurs).map(({ id, name }) => [id, name]));
  return { path, ourEntries, removeOurEntries };
}
