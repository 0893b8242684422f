import { hasTooManyValues } from "./json-source.ts";

/** `integer` and `fraction` together are JSON Schema's `number`. */
export type JsonType = "null" | "boolean" | "integer" | "fraction" | "string" | "array" | "object";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function typeOf(value: unknown): JsonType {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (typeof value === "number") return Number.isInteger(value) ? "integer" : "fraction";
  return typeof value as "boolean" | "string" | "object";
}

export function unlessThrown<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

export async function unlessRejected<T>(step: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch {
    return undefined;
  }
}

/** Returns `undefined` for text that is not JSON, or has too many values to parse. */
export function tryParse(text: string): unknown {
  return hasTooManyValues(text) ? undefined : unlessThrown(() => JSON.parse(text));
}

/** Whether a text is a whole JSON object with at least one field. */
export function isObjectWithFields(text: string): boolean {
  const parsed = tryParse(text);
  return isRecord(parsed) && Object.keys(parsed).length > 0;
}

/** Looks up an untrusted key. `constructor` or `__proto__` finds nothing inherited. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** The value under a chain of keys in data of unknown shape, or `undefined`. */
export function dig(value: unknown, ...keys: string[]): unknown {
  let current = value;
  for (const key of keys) current = isRecord(current) ? own(current, key) : undefined;
  return current;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The value if it is a string that is not empty. */
export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalText(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

const IMAGE_END = 500;

/** A message's or result's content as one text. Other parts become JSON; of an image, only its length and end are kept. */
export function contentText(content: unknown): string {
  if (Array.isArray(content)) return content.map(contentText).join("\n");
  const inner = dig(content, "text") ?? dig(content, "content") ?? content ?? "";
  if (typeof inner === "string") return inner;
  if (Array.isArray(inner)) return contentText(inner);
  const json = unlessThrown(() => JSON.stringify(content)) ?? "";
  return String(dig(content, "type")).includes("image") ? `${json.length} ${json.slice(-IMAGE_END)}` : json;
}

/** The entry for `key`, which is made and stored first if the map has none. Node 20 has no such method. */
export function getOrInsert<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}
