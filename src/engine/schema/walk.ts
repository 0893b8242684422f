import { isRecord } from "../../util/values.ts";
import { childPointer } from "../json/pointer.ts";

export type Keywords = Readonly<Record<string, unknown>>;

const MAPS_OF_SCHEMAS = new Set([
  "properties",
  "patternProperties",
  "$defs",
  "definitions",
  "dependentSchemas",
  "dependencies",
]);
const DATA = new Set(["const", "enum", "default", "examples", "required", "dependentRequired"]);

/** Whether the schema says that it is written in draft 7 or an earlier one. */
export function isOldDraft(schema: unknown): boolean {
  return isRecord(schema) && /draft-0\d/.test(String(schema.$schema));
}

/** Every object in a schema that is itself a schema, parents first. Unknown keywords may hold `$ref` targets. */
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

/** Every property name that the schema declares, at any depth. */
export function declaredAnywhere(schema: unknown): Set<string> {
  return new Set(
    [...subschemas(schema)].flatMap(({ schema: part }) =>
      isRecord(part.properties) ? Object.keys(part.properties) : [],
    ),
  );
}
