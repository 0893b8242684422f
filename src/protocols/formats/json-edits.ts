import { membersOf } from "../../util/json-source.ts";

export type Path = readonly (string | number)[];

export interface JsonEdit {
  path: Path;
  /** The new value as JSON text, or `undefined` to remove the member or item. */
  text: string | undefined;
  /** Puts `text` beside an item of a list, which stays. */
  side?: "before" | "after";
}

export function setTo(path: Path, value: unknown): JsonEdit {
  return { path, text: JSON.stringify(value) };
}

export function insert(side: "before" | "after", path: Path, items: readonly unknown[]): JsonEdit[] {
  return items.map((item) => ({ ...setTo(path, item), side }));
}

/** Of a value's own edits the last counts, and it overrules those inside the value. */
function editValue(value: string, edits: readonly JsonEdit[], depth: number): string | undefined {
  const own = edits.findLast(({ path, side }) => path.length === depth && !side);
  if (own) return own.text;
  const inner = edits.filter(({ path }) => path.length > depth);
  if (inner.length === 0) return value;
  const members = /^\s*[[{]/.test(value) ? membersOf(value) : [];
  if (members.length === 0) throw new Error("an edit's path leads to no value");
  const editsByKey = Map.groupBy(inner, ({ path }) => path[depth]);
  const texts = members.flatMap(({ key, start, valueStart, end }) => {
    const its = editsByKey.get(key);
    if (!its) return value.slice(start, end);
    const on = (side: JsonEdit["side"]): string[] =>
      its.flatMap((edit) => (edit.side === side && edit.path.length === depth + 1 && edit.text) || []);
    const text = editValue(value.slice(valueStart, end), its, depth + 1);
    return [...on("before"), ...(text === undefined ? [] : [value.slice(start, valueStart) + text]), ...on("after")];
  });
  return value.slice(0, members[0]?.start) + texts.join(",") + value.slice(members.at(-1)?.end);
}

/**
 * Changes values that exist in a document known to be JSON, and keeps every other character. Parsing and writing it
 * again would round long numbers and reorder numeric keys, and the provider's prompt cache would miss.
 */
export function editJson(document: string, edits: readonly JsonEdit[]): string {
  return editValue(document, edits, 0) ?? "";
}
