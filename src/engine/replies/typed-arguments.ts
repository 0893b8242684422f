// Turns the key and value tags of a call into JSON arguments.
import { type JsonType, typeOf } from "../../util/values.ts";
import { parseStrict, refuseDuplicate } from "../json/parse.ts";
import { arrayNode, type JsonNode, objectNode, print, stringNode } from "../json/tree.ts";
import { checkDepth } from "../limits.ts";
import { refuse } from "../refusal.ts";
import { declares, type Subschemas } from "../schema/subschema.ts";
import { ANYTHING, type Validators } from "../schema/validators.ts";
import { SchemaView } from "../schema/view.ts";
import type { Field, Value } from "./grammar.ts";
import { jsonConstant } from "./python-calls.ts";

export interface TypedArguments {
  text: string;
  /** Undeclared keys whose value was left as text, though it could be JSON. A rule may yet give them a declared name. */
  doubtful: string[];
}

function readJson(text: string): JsonNode | undefined {
  return parseStrict(jsonConstant(text.trim()) ?? text);
}

function refuseUntyped(): never {
  refuse("type", "it does not show whether one of its values is text");
}

/** Most templates write a string bare and any other value as JSON, so only the schema tells `20` from `"20"`. */
export function typeArguments(fields: readonly Field[], validators: Validators | undefined): TypedArguments {
  const view = new SchemaView(validators ?? ANYTHING);
  const doubtful: string[] = [];

  /** `schemas` are alternatives here, and none at all means that the schema is silent. */
  const allows = (schemas: Subschemas, type: JsonType): boolean =>
    schemas.length === 0 || schemas.some((subschema) => view.types([subschema]).includes(type));

  const typeText = (text: string, schemas: Subschemas, onSilence: () => void): JsonNode => {
    const takesOnlyText =
      schemas.length > 0 && schemas.every((subschema) => view.types([subschema]).join() === "string");
    const json = takesOnlyText ? undefined : readJson(text);
    if (!json || typeof json.value === "string" || !allows(schemas, typeOf(json.value))) return stringNode(text);
    if (schemas.length === 0) onSilence();
    else if (!schemas.some((subschema) => view.accepts([subschema], text))) return json;
    else if (schemas.some((subschema) => view.accepts([subschema], json.value))) refuseUntyped();
    return stringNode(text);
  };

  const typeElements = (elements: readonly Field[], schemas: Subschemas, depth: number): JsonNode => {
    if (elements.length === 0 && allows(schemas, "string")) return stringNode("");
    const parts = view.reach(schemas);
    const isList = allows(schemas, "array") && elements.every(([key]) => key === "item") && !declares(parts, "item");
    if (!isList)
      return elements.length > 0 || allows(schemas, "object") ? typeObject(elements, parts, depth) : stringNode("");
    return arrayNode(
      elements.map(([, item], index) => typeValue(item, view.item(parts, index), depth + 1, refuseUntyped)),
    );
  };

  const typeValue = (value: Value, all: Subschemas, depth: number, onSilence: () => void): JsonNode => {
    checkDepth(depth);
    const schemas = all.filter((subschema) => !subschema.forbidden);
    if (value.kind === "elements") return typeElements(value.fields, schemas, depth);
    if (value.kind === "untyped") return typeText(value.text, schemas, onSilence);
    return (value.kind === "json" && readJson(value.text)) || stringNode(value.text);
  };

  const typeObject = (members: readonly Field[], parts: Subschemas, depth: number): JsonNode => {
    const typed = new Map<string, JsonNode>();
    for (const [key, value] of members) {
      if (typed.has(key)) refuseDuplicate(key);
      const onSilence = depth === 0 ? () => void doubtful.push(key) : refuseUntyped;
      typed.set(key, typeValue(value, view.property(parts, key), depth + 1, onSilence));
    }
    return objectNode([...typed]);
  };

  return { text: print(typeObject(fields, view.reach(view.root), 0)), doubtful };
}
