import { isRecord } from "../../util/values.ts";
import type { JsonSchema } from "../types.ts";
import { declares, requiredNames, type Subschema, type Subschemas } from "./subschema.ts";
import { ANYTHING } from "./validators.ts";
import { SchemaView } from "./view.ts";
import { subschemas } from "./walk.ts";

/** Under `if` and `not`, `required` asks whether a field was sent, and does not demand it. */
const IN_A_CONDITION = /(?<!\/properties)\/(?:if|not)(?:\/|$)/;

function hasDefault(view: SchemaView, parts: Subschemas, name: string): boolean {
  return view.expand(view.declarations(parts, name), undefined).some(({ keywords }) => "default" in keywords);
}

/** The required fields that the tool cannot fill in from a `default`. */
export function neededNames(view: SchemaView, parts: Subschemas, sent?: Readonly<Record<string, unknown>>): string[] {
  return requiredNames(parts, sent).filter((name) => !hasDefault(view, parts, name));
}

export function optionalIn(
  view: SchemaView,
  parts: Subschemas,
  sent: Readonly<Record<string, unknown>>,
): (key: string) => boolean {
  const needed = new Set(neededNames(view, parts, sent));
  return (key) => !needed.has(key) && declares(parts, key);
}

/** The lists of names that a subschema requires, always or along with another field. */
function requiredLists({ keywords }: Subschema): unknown[][] {
  const dependents = keywords.dependentRequired ?? keywords.dependencies;
  return [keywords.required, ...(isRecord(dependents) ? Object.values(dependents) : [])].filter(Array.isArray);
}

/**
 * Edits `schema` so that it requires no field that has a default. Tells whether that touched a branch of a `oneOf`,
 * after which a valid call may fit more than one.
 */
export function stopRequiringDefaults(schema: JsonSchema): { touchedOneOf: boolean } {
  const view = new SchemaView({ ...ANYTHING, schema });
  const schemas = [...subschemas(schema)].flatMap(({ pointer }) => view.at(pointer));
  const touched = new Set<Subschema>();
  for (const outer of schemas.some(({ keywords }) => "default" in keywords) ? schemas : []) {
    for (const inner of view.reach([outer]).filter(({ pointer }) => !IN_A_CONDITION.test(pointer))) {
      for (const names of requiredLists(inner)) {
        const parts = view.expand([outer, inner], undefined);
        const needed = names.filter((name) => !hasDefault(view, parts, String(name)));
        if (needed.length < names.length) touched.add(inner);
        names.splice(0, names.length, ...needed);
      }
    }
  }
  const oneOfs = touched.size > 0 ? schemas.filter(({ keywords }) => keywords.oneOf !== undefined) : [];
  return { touchedOneOf: view.reach(view.unions(oneOfs).flat()).some((subschema) => touched.has(subschema)) };
}
