import { resetLimits } from "../limits.ts";
import { neededNames } from "./defaults.ts";
import { allowedValues, type Subschemas } from "./subschema.ts";
import type { Validators } from "./validators.ts";
import { SchemaView } from "./view.ts";

const MAX_LEVELS = 4;
const MAX_FIELDS = 20;

function numberFor(parts: Subschemas): number {
  const bounds = (keyword: string): number[] =>
    parts.map(({ keywords }) => keywords[keyword]).filter((bound) => typeof bound === "number");
  const least = Math.max(1, ...bounds("minimum"), ...bounds("exclusiveMinimum").map((bound) => bound + 1));
  return Math.min(least, ...bounds("maximum"));
}

function exampleOf(view: SchemaView, schemas: Subschemas, level: number): unknown {
  const parts = view.expand(schemas, undefined);
  const values = parts.map(allowedValues).find(Boolean);
  if (values) return values[0];
  const branches = view.openUnion(parts);
  const branch = branches?.find((each) => view.types([each]).some((type) => type !== "null")) ?? branches?.[0];
  if (branch) return exampleOf(view, [...parts, branch], level);

  const types = view.types(parts);
  if (level > 0 && types.includes("string")) return "<text>";
  if (types.includes("object")) {
    const names = level < MAX_LEVELS ? neededNames(view, parts).slice(0, MAX_FIELDS) : [];
    return Object.fromEntries(names.map((name) => [name, exampleOf(view, view.property(parts, name), level + 1)]));
  }
  if (types.includes("array")) return level < MAX_LEVELS ? [exampleOf(view, view.item(parts, 0), level + 1)] : [];
  if (types.includes("integer")) return numberFor(parts);
  return types.includes("boolean") ? false : null;
}

/** A call with only the required fields, and a stand-in for each value, as JSON. */
export function minimalShape(validators: Validators): string | undefined {
  try {
    resetLimits();
    const view = new SchemaView(validators);
    return JSON.stringify(exampleOf(view, view.root, 0));
  } catch {
    // The schema cannot be used.
    return undefined;
  }
}
