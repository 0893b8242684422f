import type { JsonType } from "../../util/values.ts";
import { tick } from "../limits.ts";
import { foldMember } from "../spelling.ts";
import { allowedValues, type Subschemas } from "./subschema.ts";
import type { SchemaView } from "./view.ts";

export function itemPlaces(view: SchemaView, list: Subschemas): Subschemas {
  return view.item(view.reach(list), 0);
}

export function listTakes(type: JsonType, view: SchemaView, list: Subschemas): boolean {
  const items = itemPlaces(view, list);
  return (
    view.types(list).includes("array") &&
    (items.length === 0 || items.some((item) => view.types([item]).includes(type)))
  );
}

/** Whether the schema takes strings beyond those that it lists. */
export function takesFreeText(view: SchemaView, schemas: Subschemas): boolean {
  tick();
  const parts = view.expand(schemas, undefined);
  if (!view.types(parts).includes("string") || parts.some(allowedValues)) return false;
  return view.openUnion(parts)?.some((branch) => takesFreeText(view, [...parts, branch])) ?? true;
}

/** Every value that an `enum` or `const` names here. */
export function listedValues(view: SchemaView, schemas: Subschemas): unknown[] {
  return view.reach(schemas).flatMap((subschema) => allowedValues(subschema) ?? []);
}

/** The listed strings that `text` is a spelling of. */
export function membersSpelt(view: SchemaView, schemas: Subschemas, text: string): string[] {
  const spelling = foldMember(text);
  const members = listedValues(view, schemas).filter((member) => typeof member === "string");
  return [...new Set(members.filter((member) => foldMember(member) === spelling))];
}
