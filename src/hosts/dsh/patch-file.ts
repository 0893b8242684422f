import type { SettingsFile } from "../../install/wiring.ts";
import { parseYaml, removeItem } from "../../install/yaml-settings.ts";
import { dig, listOf } from "../../util/values.ts";

export function parsePatches(text: string): unknown[] {
  const patches: unknown = parseYaml(text).toJS() ?? [];
  if (!Array.isArray(patches)) throw new Error("its top level is not a list");
  return patches;
}

export function insertedRows(patches: readonly unknown[]): unknown[] {
  return patches.flatMap((patch) => listOf(dig(patch, "insert")));
}

/** A patch file in which the rows that name one of `ownFiles` are ours. */
export function patchSettings(path: string, ownFiles: readonly string[]): SettingsFile {
  const isOurs = (row: unknown): boolean =>
    ownFiles.some((file) => file === dig(row, "name") || file === dig(row, "config", "configPath"));
  const strip = (text: string): string => {
    const lists = parsePatches(text).map((patch) => listOf(dig(patch, "insert")));
    const index = lists.findIndex((rows) => rows.some(isOurs));
    const rows = lists[index];
    if (!rows) return text;
    return strip(
      rows.length === 1 ? removeItem(text, [], index) : removeItem(text, [index, "insert"], rows.findIndex(isOurs)),
    );
  };
  // A row's `config` is the user's to fill in, so it does not count as a difference.
  const ours = (text: string): unknown[] =>
    insertedRows(parsePatches(text))
      .filter(isOurs)
      .map((row) => [dig(row, "id"), dig(row, "name")]);
  return { path, strip, ours };
}
