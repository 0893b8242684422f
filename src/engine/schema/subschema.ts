// Reads the keywords of a schema, walks its subschemas and resolves its references, all without Ajv.
import { dig, isRecord, listOf, own } from "../../util/values.ts";
import { childPointer } from "../json/tree.ts";
import type { JsonSchema } from "../types.ts";

export type Keywords = Readonly<Record<string, unknown>>;

/** One part of a schema. Where there is a list of them, all of them apply, as with `allOf`. */
export interface Subschema {
  readonly pointer: string;
  readonly keywords: Keywords;
  /** Set for the schema `false`, which no value fits. */
  readonly forbidden: boolean;
}

export type Subschemas = readonly Subschema[];

export const keysOf = (value: unknown): string[] => (isRecord(value) ? Object.keys(value) : []);

export function allowedValues({ keywords }: Subschema): unknown[] | undefined {
  if (Object.hasOwn(keywords, "const")) return [keywords.const];
  return Array.isArray(keywords.enum) ? keywords.enum : undefined;
}

export function declaredNames(parts: Subschemas): string[] {
  return [...new Set(parts.flatMap((part) => keysOf(part.keywords.properties)))];
}

export function declares(parts: Subschemas, key: string): boolean {
  return parts.some(({ keywords }) => isRecord(keywords.properties) && Object.hasOwn(keywords.properties, key));
}

/** The names of the required fields. With `sent`, also those that its fields require through `dependentRequired`. */
export function requiredNames(parts: Subschemas, sent: Readonly<Record<string, unknown>> = {}): string[] {
  const namesIn = ({ keywords }: Subschema): unknown[] => {
    const dependents = keywords.dependentRequired ?? keywords.dependencies;
    const triggers = keysOf(dependents).filter((key) => (own(sent, key) ?? null) !== null);
    return [...listOf(keywords.required), ...triggers.flatMap((key) => listOf(dig(dependents, key)))];
  };
  return [...new Set(parts.flatMap(namesIn).map(String))];
}

const MAPS_OF_SCHEMAS = new Set([
  "properties",
  "patternProperties",
  "$defs",
  "definitions",
  "dependentSchemas",
  "dependencies",
]);
/** Keywords whose values are data, even where they look like schemas. */
const DATA = new Set(["const", "enum", "default", "examples", "required", "dependentRequired"]);

/** Whether the schema says that it is written in draft 7 or an earlier one. */
export function isOldDraft(schema: unknown): boolean {
  return isRecord(schema) && /draft-0\d/.test(String(schema.$schema));
}

/** Every subschema that is an object, parents first. Unknown keywords count too, since a `$ref` may point into them. */
export function* subschemas(value: unknown, pointer = ""): Generator<{ schema: Keywords; pointer: string }> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* subschemas(item, childPointer(pointer, index));
  } else if (isRecord(value)) {
    yield { schema: value, pointer };
    for (const [keyword, inner] of Object.entries(value)) {
      if (DATA.has(keyword) || typeof inner !== "object") continue;
      const at = childPointer(pointer, keyword);
      if (!MAPS_OF_SCHEMAS.has(keyword) || !isRecord(inner)) yield* subschemas(inner, at);
      else for (const [name, member] of Object.entries(inner)) yield* subschemas(member, childPointer(at, name));
    }
  }
}

/** Whether the schema declares a property, at any depth. */
export function declaresAnyField(schema: JsonSchema): boolean {
  return [...subschemas(schema)].some(({ schema: part }) => keysOf(part.properties).length > 0);
}

const DEFAULT_BASE = "schema://tool/root";

function resolveUri(reference: string, base: string): string {
  if (reference.startsWith("#")) return base + reference;
  return URL.canParse(reference, base) ? new URL(reference, base).href : reference;
}

/** Resolves references to pointers. Ajv could do this, but it is not loaded when its validators come from the cache. */
export function referenceResolver(root: JsonSchema): (reference: string, from: string) => string | undefined {
  const pointers = new Map<string, string>([[DEFAULT_BASE, ""]]);
  const bases = new Map<string, string>([["", DEFAULT_BASE]]);
  const baseAt = (pointer: string): string => bases.get(pointer) ?? baseAt(pointer.slice(0, pointer.lastIndexOf("/")));

  for (const { schema, pointer } of subschemas(root)) {
    if (typeof schema.$id === "string") {
      const uri = resolveUri(schema.$id, baseAt(pointer)).replace(/#$/, "");
      pointers.set(uri, pointer);
      if (!uri.includes("#")) bases.set(pointer, uri);
    }
    for (const anchor of [schema.$anchor, schema.$dynamicAnchor]) {
      if (typeof anchor === "string") pointers.set(`${baseAt(pointer)}#${anchor}`, pointer);
    }
  }

  return (reference, from) => {
    const uri = resolveUri(reference, baseAt(from));
    const [document = "", fragment = ""] = uri.split("#");
    if (fragment !== "" && !fragment.startsWith("/")) return pointers.get(uri);
    const start = pointers.get(document);
    return start === undefined ? undefined : start + decodeURIComponent(fragment);
  };
}
