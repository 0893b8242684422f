// DSH's `cordis.patch.yml`: a list of patches, each of which inserts rows (one for each plugin) or changes a row by id.
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { tryReadText } from "../../install/user-files.ts";
import type { SettingsFile } from "../../install/wiring.ts";
import { parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { layerFolder, patchPath } from "./folders.ts";

export function parsePatches(text: string): unknown[] {
  const patches: unknown = parseYaml(text).toJS() ?? [];
  if (!Array.isArray(patches)) throw new Error("its top level is not a list");
  return patches;
}

export function insertedRows(patches: readonly unknown[]): unknown[] {
  return patches.flatMap((patch) => listOf(dig(patch, "insert")));
}

/** The patches that apply to a profile, in the order that DSH applies them. */
export function patchesFor(profile: string | undefined): unknown[] {
  return [...new Set([profile, undefined])].flatMap((layer) =>
    parsePatches(tryReadText(patchPath(layerFolder(layer))) ?? ""),
  );
}

/** A later patch with a row's id overrules its fields. */
export function patchedRow(row: unknown, patches: readonly unknown[]): unknown {
  return Object.assign({}, row, ...patches.filter((patch) => dig(patch, "id") === dig(row, "id")));
}

/** DSH imports a row's name as a URL, in which these characters of a path mean something else. */
export function rowNameFor(path: string): string {
  return isAbsolute(path) && /[#%?\\\t\n\r]/.test(path) ? pathToFileURL(path).href : path;
}

/** The file or package that a row names. */
export function moduleOf(row: unknown): string {
  const name = textOf(dig(row, "name")) ?? "";
  try {
    return fileURLToPath(name);
  } catch {
    return name;
  }
}

/** A patch file in which the rows that name one of `ownFiles` are ours. */
export function patchSettings(path: string, ownFiles: readonly string[]): SettingsFile {
  const isOurs = (row: unknown): boolean =>
    ownFiles.some((file) => file === moduleOf(row) || file === dig(row, "config", "configPath"));
  const removeOurEntries = (text: string): string => {
    const lists = parsePatches(text).map((patch) => listOf(dig(patch, "insert")));
    const index = lists.findIndex((rows) => rows.some(isOurs));
    const rows = lists[index];
    if (!rows) return text;
    return removeOurEntries(
      rows.length === 1 ? removeItem(text, [], index) : removeItem(text, [index, "insert"], rows.findIndex(isOurs)),
    );
  };
  // A row's `config` is the user's to fill in, so it does not count as a difference.
  const ourEntries = (text: string): unknown[] =>
    insertedRows(parsePatches(text))
      .filter(isOurs)
      .map((row) => [dig(row, "id"), dig(row, "name")]);
  return { path, ourEntries, removeOurEntries };
}
