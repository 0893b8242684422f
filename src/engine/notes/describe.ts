// Describes values and schemas to the model, in words or by an example.
import { type JsonType, unlessThrown } from "../../util/values.ts";
import { withinLimits } from "../errors.ts";
import { canShow } from "../families/markers.ts";
import { type JsonNode, print } from "../json/tree.ts";
import { allowedValues, declaredNames, requiredNames, type Subschema, type Subschemas } from "../schema/subschema.ts";
import { SchemaView } from "../schema/view.ts";
import type { Validators } from "../tools.ts";

const SHOWN_VALUE_LENGTH = 80;
const SHOWN_LIST_LENGTH = 300;

const TYPE_WORDS: Readonly<Record<JsonType, string>> = {
  string: "a string",
  integer: "an integer",
  fraction: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  null: "null",
};

const BOUNDS: Readonly<Record<string, string>> = {
  minimum: "at least %",
  maximum: "at most %",
  exclusiveMinimum: "above %",
  exclusiveMaximum: "below %",
  multipleOf: "a multiple of %",
  minLength: "at least % characters",
  maxLength: "at most % characters",
  pattern: "matching %",
  minItems: "at least % items",
  maxItems: "at most % items",
};

const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** Quotes a value. One that is long or holds a marker is described, never shortened: a model copies what it sees. */
export function describeValue(node: JsonNode): string {
  const json = print(node);
  if (canShow(json, SHOWN_VALUE_LENGTH)) return json;
  if (node.kind === "array") return `a list of ${count(node.items.length, "item")}`;
  if (node.kind === "object") return `an object with ${count(node.members.length, "field")}`;
  return typeof node.value === "string" ? `a string of ${node.value.length} characters` : "a very long number";
}

export function truncatedList(entries: readonly string[]): string {
  let length = 0;
  const shown = entries.filter((entry) => {
    length += entry.length + 2;
    return length <= SHOWN_LIST_LENGTH;
  });
  return [...shown, ...(shown.length < entries.length ? [`${entries.length - shown.length} more`] : [])].join(", ");
}

function listValues(values: readonly unknown[]): string {
  return truncatedList(values.map((value) => JSON.stringify(value)));
}

export function describeTypes(view: SchemaView, schemas: Subschemas): string {
  const types = view.types(schemas);
  const words = (Object.keys(TYPE_WORDS) as JsonType[])
    .filter((type) => types.includes(type) && !(type === "integer" && types.includes("fraction")))
    .map((type) => TYPE_WORDS[type]);
  return words.length === Object.keys(TYPE_WORDS).length - 1 ? "any value" : words.join(" or ") || "no value";
}

function describeBounds({ keywords }: Subschema): string[] {
  return Object.entries(BOUNDS).flatMap(([keyword, words]) => {
    const bound = keywords[keyword];
    // Zod gives every integer the safe range, which tells the model nothing.
    if (bound === undefined || typeof bound === "boolean" || Math.abs(Number(bound)) === Number.MAX_SAFE_INTEGER)
      return [];
    const isExclusive = keywords[keyword.replace(/^m/, "exclusiveM")] === true;
    const phrase = isExclusive ? words.replace("at least", "above").replace("at most", "below") : words;
    return [(bound === 1 ? phrase.replace(/s$/, "") : phrase).replace("%", () => String(bound))];
  });
}

/** What `schemas` take, in words. */
export function describeSchema(view: SchemaView, schemas: Subschemas, depth = 0): string {
  const parts = view.appliedParts(schemas);
  const values = parts.map(allowedValues).find(Boolean);
  if (values) return `${values.length > 1 ? "one of " : ""}${listValues(values)}`;
  if (depth > 2) return describeTypes(view, parts);

  const union = view.undecidedUnion(parts);
  if (union) {
    const branches = union.slice(0, 6).map((branch) => describeSchema(view, [...parts, branch], depth + 1));
    return [...new Set(branches)].join(", or ");
  }

  const details = parts.flatMap(describeBounds);
  const excluded = view.negated(parts).flatMap((subschema) => allowedValues(subschema) ?? []);
  if (excluded.length > 0) details.push(`not ${listValues(excluded)}`);
  const item = view.item(parts, 0);
  const isTuple = item.some((subschema) => !view.item(parts, 1).includes(subschema));
  if (item.length > 0) details.push(`${isTuple ? "the first" : "each"} item ${describeSchema(view, item, depth + 1)}`);
  const required = requiredNames(parts);
  const fields = (required.length > 0 ? required : declaredNames(parts)).map((name) => {
    const allowed = view.property(parts, name).map(allowedValues);
    const fixed = allowed.find((listed) => listed?.length === 1);
    return fixed ? `${name}=${JSON.stringify(fixed[0])}` : name;
  });
  if (fields.length > 0) details.push(`${required.length > 0 ? "with" : "fields"} ${truncatedList(fields)}`);
  return describeTypes(view, parts) + (details.length > 0 ? ` (${details.join(", ")})` : "");
}

const MAX_LEVELS = 4;
const MAX_FIELDS = 20;

function numberFor(parts: Subschemas): number {
  const bounds = (keyword: string): number[] =>
    parts.map(({ keywords }) => keywords[keyword]).filter((bound) => typeof bound === "number");
  const least = Math.max(1, ...bounds("minimum"), ...bounds("exclusiveMinimum").map((bound) => bound + 1));
  return Math.min(least, ...bounds("maximum"));
}

function exampleOf(view: SchemaView, schemas: Subschemas, level: number): unknown {
  const parts = view.appliedParts(schemas);
  const values = parts.map(allowedValues).find(Boolean);
  if (values) return values[0];
  const branches = view.undecidedUnion(parts);
  const branch = branches?.find((each) => view.types([each]).some((type) => type !== "null")) ?? branches?.[0];
  if (branch) return exampleOf(view, [...parts, branch], level);

  const types = view.types(parts);
  if (level > 0 && types.includes("string")) return "<text>";
  if (types.includes("object")) {
    const names = level < MAX_LEVELS ? view.neededNames(parts).slice(0, MAX_FIELDS) : [];
    return Object.fromEntries(names.map((name) => [name, exampleOf(view, view.property(parts, name), level + 1)]));
  }
  if (types.includes("array")) return level < MAX_LEVELS ? [exampleOf(view, view.item(parts, 0), level + 1)] : [];
  if (types.includes("integer")) return numberFor(parts);
  return types.includes("boolean") ? false : null;
}

/** An example call as JSON, with the required fields and a placeholder for each value, if the schema is usable. */
export function minimalShape(validators: Validators): string | undefined {
  const view = new SchemaView(validators);
  return unlessThrown(() => withinLimits(() => JSON.stringify(exampleOf(view, view.root, 0))));
}
