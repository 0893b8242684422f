// Reads and edits JSON without changing what it is not asked to: numbers keep their digits, and keys their order.

import { hasTooManyValues, membersOf } from "../util/json-source.ts";
import { isRecord, listOf, unlessThrown } from "../util/values.ts";

/** A server-sent event's data, or a whole response body. */
export type EventData = Record<string, unknown>;

export function recordsIn(list: unknown): EventData[] {
  return listOf(list).filter(isRecord);
}

/** The objects of a list, each with its index. */
export function objectsIn(list: unknown): [number, EventData][] {
  return listOf(list)
    .map((item, index): [number, unknown] => [index, item])
    .filter((entry): entry is [number, EventData] => isRecord(entry[1]));
}

const FRACTION_OR_LONG_NUMBER = /[:,[]\s*-?(?:\d+[.eE]|\d{16})/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || String(value) === context?.source) return value;
  return (JSON as JSON & { rawJSON(text?: string): unknown }).rawJSON(context?.source);
}

/** Parses an object such that `JSON.stringify` gives each number back with every digit. */
export function parseData(text: string): EventData | undefined {
  if (hasTooManyValues(text)) return undefined;
  const data: unknown = unlessThrown(() =>
    JSON.parse(text, FRACTION_OR_LONG_NUMBER.test(text) ? keepDigits : undefined),
  );
  return isRecord(data) ? data : undefined;
}

/** The text of arguments that came as a value. It is empty for no fields, as when a call is streamed. */
export function inputText(input: unknown): string {
  const text = typeof input === "string" ? input : JSON.stringify(input ?? {});
  return text === "{}" ? "" : text;
}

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

interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Scans the object or array that opens next, and adds its edits to `splices`. Returns the offset where it closes. */
function walk(
  document: string,
  from: number,
  edits: readonly JsonEdit[],
  depth: number,
  splices: Splice[],
): number | undefined {
  // The library runs on Node 20, which has no `Map.groupBy`.
  const editsByKey = new Map<unknown, JsonEdit[]>(edits.map(({ path }) => [path[depth], []]));
  for (const edit of edits) editsByKey.get(edit.path[depth])?.push(edit);
  const ownOf = (key: Path[number], side?: JsonEdit["side"]): JsonEdit[] =>
    editsByKey.get(key)?.filter((edit) => edit.path.length === depth + 1 && edit.side === side) ?? [];
  // If a value is replaced, the last replacement counts, and edits inside the value are ignored.
  const members = membersOf(document, from, (key, opening) => {
    const inner = editsByKey.get(key)?.filter(({ path }) => path.length > depth + 1);
    return inner?.length && ownOf(key).length === 0 ? walk(document, opening, inner, depth + 1, splices) : undefined;
  });
  let hasEarlier = false;
  for (const [at, { key, start, valueStart, end }] of members.entries()) {
    if (hasEarlier && !editsByKey.has(key)) continue;
    const own = ownOf(key).at(-1);
    const stays = !own || own.text !== undefined;
    const [before = [], after = []] = (["before", "after"] as const).map((side) =>
      ownOf(key, side).map(({ text }) => text),
    );
    // The comma before a member is written anew, since it depends on what is left.
    const leading: unknown[] = [...(hasEarlier ? [""] : []), ...before, ...(stays ? [""] : after)];
    splices.push({ start: at > 0 ? start - 1 : start, end: stays ? start : end, text: leading.join(",") });
    if (own?.text !== undefined) splices.push({ start: valueStart, end, text: own.text });
    if (stays) splices.push({ start: end, end, text: ["", ...after].join(",") });
    hasEarlier ||= leading.length > 0;
  }
  return members.at(-1)?.end;
}

/**
 * Changes values that exist in a document known to be JSON, and keeps every other character. Parsing and writing it
 * again would round long numbers and reorder numeric keys, and the provider's prompt cache would miss.
 */
export function editJson(document: string, edits: readonly JsonEdit[]): string {
  if (edits.length === 0) return document;
  const splices: Splice[] = [];
  walk(document, 0, edits, 0, splices);
  splices.sort((one, other) => one.start - other.start);
  const pieces = splices.map(({ start, text }, at) => document.slice(splices[at - 1]?.end ?? 0, start) + text);
  return [...pieces, document.slice(splices.at(-1)?.end ?? 0)].join("");
}
