import { dig } from "../../util/values.ts";
import type { JsonSchema } from "../types.ts";
import { isOldDraft, subschemas } from "./walk.ts";

/** Our keyword for OpenAPI's `nullable`. Ajv's own adds null to `type` only, and not to an `enum` or a `$ref`. */
export const OR_NULL = "x-or-null";

const EXCLUSIVE_BOUNDS = { exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" };

/** A copy without what Ajv would stumble over or misread. Every subschema keeps its pointer. */
export function fitForAjv(schema: JsonSchema): JsonSchema {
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
