// `config set` and `config unset`. The file's text is spliced, so its comments and layout stay.
import { parseJsonc, removeJsonValue, setJsonValue } from "../../util/jsonc.ts";
import { dig, own } from "../../util/values.ts";
import { checkConfig, checkKey, DEFAULT_SETTINGS } from "./settings.ts";

/** How many names may follow these keys: a tool's, and for `aliases` also a field's. */
const TABLE_DEPTHS: Readonly<Record<string, number>> = { aliases: 2, toolAliases: 1 };

/** Splits a key at its dots, except those inside a tool's name. */
function pathOf(key: string): string[] {
  const [setting = "", ...names] = key.split(".");
  const depth = own(TABLE_DEPTHS, setting);
  if (depth === undefined) return [key];
  const fields = names.length > 1 ? names.splice(names.length - depth + 1) : [];
  return [setting, ...(names.length > 0 ? [names.join(".")] : []), ...fields];
}

function wantsList([setting = "", ...names]: readonly string[]): boolean {
  return Array.isArray(dig(DEFAULT_SETTINGS, setting)) || names.length === own(TABLE_DEPTHS, setting);
}

/** Reads JSON, or else plain text. For a list setting, plain text is split at its commas. */
function parseValue(typed: string, path: readonly string[]): unknown {
  if (/^\s*(?:[[{"]|(?:true|false|null|\d+)\s*$)/.test(typed)) {
    try {
      return parseJsonc(typed);
    } catch (error) {
      throw new Error(`the value, ${(error as Error).message}`);
    }
  }
  return wantsList(path) ? (typed.match(/[^,\s](?:[^,]*[^,\s])?/g) ?? []) : typed;
}

const nest = (path: readonly string[], value: unknown): unknown =>
  path.reduceRight((inner, name) => ({ [name]: inner }), value);

/** The edit that sets `key`. Throws at once if the key or the value is not allowed. */
export function settingEdit(key: string, typed: string): { value: unknown; edit(text: string): string } {
  const path = pathOf(key);
  const value = parseValue(typed, path);
  checkConfig(nest(path, value));
  return {
    value,
    edit(text: string): string {
      // This throws on a repeated key, where the edit might change the copy that is ignored.
      parseJsonc(text);
      return setJsonValue(text, path, value);
    },
  };
}

/** Any key in the file can be removed, even an unknown one, so that a typo can be undone. */
export function withoutSetting(text: string, key: string): string {
  const path = pathOf(key);
  const edited = removeJsonValue(text, path);
  if (edited === text) checkKey(path[0] ?? "");
  return edited;
}
