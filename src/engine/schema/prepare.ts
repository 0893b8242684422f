// Rewrites a copy of a tool's schema, so that Ajv reads it as the tool does.
import { dig, isRecord } from "../../util/values.ts";
import type { JsonSchema } from "../types.ts";
import { isOldDraft, type Subschema, subschemas } from "./subschema.ts";
import { ANYTHING } from "./validators.ts";
import { hasDefault, SchemaView } from "./view.ts";

/** Our keyword for OpenAPI's `nullable`. Ajv's own adds null to `type` only, and not to an `enum` or a `$ref`. */
export const OR_NULL = "x-or-null";

const EXCLUSIVE_BOUNDS = { exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" };

/** A copy of the schema, without what Ajv would fail on or misread. Every subschema keeps its pointer. */
export function prepareForAjv(schema: JsonSchema): JsonSchema {
  const copy: JsonSchema = JSON.parse(JSON.stringify(schema));
  for (const { schema: part } of subschemas(copy)) {
    const keywords = part as Record<string, unknown>;
    delete keywords.id;
    delete keywords.$async;
    // Ajv checks `type` even where it ignores every other keyword beside a `$ref`.
    if (keywords.$ref !== undefined && isOldDraft(copy)) delete keywords.type;
    if (keywords.nullable === true) keywords[OR_NULL] = true;
    if (keywords.nullable !== true || keywords.type === undefined) delete keywords.nullable;
    // Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag.
    for (const [exclusive, bound] of Object.entries(EXCLUSIVE_BOUNDS)) {
      if (keywords[exclusive] === true && keywords[bound] !== undefined) keywords[exclusive] = keywords[bound];
      else if (typeof keywords[exclusive] === "boolean") delete keywords[exclusive];
    }
    // Ajv skips a property of this name, and would refuse it as unknown.
    const proto = dig(keywords.properties, "__proto__");
    if (proto !== undefined)
      keywords.patternProperties = { ...(keywords.patternProperties as object), "^__proto__$": proto };
  }
  return copy;
}

/** Under `if` and `not`, `required` asks whether a field was sent, and does not demand it. */
const IN_A_CONDITION = /(?<!\/properties)\/(?:if|not)(?:\/|$)/;

/** The lists of names that a subschema requires, always or along with another field. */
function requiredLists({ keywords }: Subschema): unknown[][] {
  const dependents = keywords.dependentRequired ?? keywords.dependencies;
  return [keywords.required, ...(isRecord(dependents) ? Object.values(dependents) : [])].filter(Array.isArray);
}

/**
 * Edits `schema` so that it requires no field that has a default. Reports whether that changed a branch of a `oneOf`,
 * because a valid call may then fit more than one branch.
 */
export function stopRequiringDefaults(schema: JsonSchema): { touchedOneOf: boolean } {
  const view = new SchemaView({ ...ANYTHING, schema });
  const schemas = [...subschemas(schema)].flatMap(({ pointer }) => view.at(pointer));
  const touched = new Set<Subschema>();
  for (const outer of schemas.some(({ keywords }) => "default" in keywords) ? schemas : []) {
    for (const inner of view.possibleParts([outer]).filter(({ pointer }) => !IN_A_CONDITION.test(pointer))) {
      for (const names of requiredLists(inner)) {
        const parts = view.appliedParts([outer, inner], undefined);
        const needed = names.filter((name) => !hasDefault(view, parts, String(name)));
        if (needed.length < names.length) touched.add(inner);
        names.splice(0, names.length, ...needed);
      }
    }
  }
  const oneOfs = touched.size > 0 ? schemas.filter(({ keywords }) => keywords.oneOf !== undefined) : [];
  return { touchedOneOf: view.possibleParts(view.unions(oneOfs).flat()).some((subschema) => touched.has(subschema)) };
}
