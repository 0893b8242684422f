// `config set` and `config unset`. The file's text is spliced, so its comments and layout stay.
import { parseJsonc } from "../util/jsonc.ts";
import { removeJsonValue, setJsonValue } from "../util/jsonc-edit.ts";
import { dig, own } from "../util/values.ts";
import { checkConfig, checkKey, DEFAULT_SETTINGS } from "./settings.ts";

/** How many names follow a key whose value is a table: a tool's, and then a field's. */
const TABLE_DEPTHS: Readonly<Record<string, number>> = { aliases: 2, toolAliases: 1 };

/** Dots part the names, except those inside a tool's own name. */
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

/** JSON, or else plain text, which a list takes as its items with commas between them. */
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
      // With a repeated key, the edit might reach the copy that does not count.
      parseJsonc(text);
      return setJsonValue(text, path, value);
    },
  };
}

/** Any key that the file has can be removed, so that a mistyped one can be. */
export function withoutSetting(text: string, key: string): string {
  const path = pathOf(key);
  const edited = removeJsonValue(text, path);
  if (edited === text) checkKey(path[0] ?? "");
  return edited;
}
