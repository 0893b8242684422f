import { type JsonType, typeOf } from "../../util/values.ts";
import { parseStrict, refuseDuplicate } from "../json/parse.ts";
import { arrayNode, type JsonNode, objectNode, print, stringNode } from "../json/tree.ts";
import { checkDepth } from "../limits.ts";
import { refuse } from "../refusal.ts";
import { declares, type Places } from "../schema/place.ts";
import { ANYTHING, type Validators } from "../schema/validators.ts";
import { SchemaView } from "../schema/view.ts";
import type { Field, Value } from "./grammar.ts";

/** Qwen's template prints these as Python does. */
const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

export interface TypedArguments {
  text: string;
  /** Undeclared keys whose value was left as text, though it could be JSON. A rule may yet give them a declared name. */
  doubtful: string[];
}

function readJson(text: string): JsonNode | undefined {
  return parseStrict(PYTHON_WORDS.get(text.trim()) ?? text);
}

function refuseUntyped(): never {
  refuse("type", "it does not show whether one of its values is text");
}

/** Most templates write a string bare and any other value as JSON, so only the schema tells `20` from `"20"`. */
export function typeArguments(fields: readonly Field[], validators: Validators | undefined): TypedArguments {
  const view = new SchemaView(validators ?? ANYTHING);
  const doubtful: string[] = [];

  /** `places` are alternatives here, and none at all means that the schema is silent. */
  const allows = (places: Places, type: JsonType): boolean =>
    places.length === 0 || places.some((place) => view.types([place]).includes(type));

  const typeText = (text: string, places: Places, onSilence: () => void): JsonNode => {
    const takesOnlyText = places.length > 0 && places.every((place) => view.types([place]).join() === "string");
    const json = takesOnlyText ? undefined : readJson(text);
    if (!json || typeof json.value === "string" || !allows(places, typeOf(json.value))) return stringNode(text);
    if (places.length === 0) onSilence();
    else if (!places.some((place) => view.accepts([place], text))) return json;
    else if (places.some((place) => view.accepts([place], json.value))) refuseUntyped();
    return stringNode(text);
  };

  const typeElements = (elements: readonly Field[], places: Places, depth: number): JsonNode => {
    if (elements.length === 0 && allows(places, "string")) return stringNode("");
    const parts = view.reach(places);
    const isList = allows(places, "array") && elements.every(([key]) => key === "item") && !declares(parts, "item");
    if (!isList)
      return elements.length > 0 || allows(places, "object") ? typeObject(elements, parts, depth) : stringNode("");
    return arrayNode(
      elements.map(([, item], index) => typeValue(item, view.item(parts, index), depth + 1, refuseUntyped)),
    );
  };

  const typeValue = (value: Value, all: Places, depth: number, onSilence: () => void): JsonNode => {
    checkDepth(depth);
    const places = all.filter((place) => !place.forbidden);
    if (value.kind === "elements") return typeElements(value.fields, places, depth);
    if (value.kind === "untyped") return typeText(value.text, places, onSilence);
    return (value.kind === "json" && readJson(value.text)) || stringNode(value.text);
  };

  const typeObject = (members: readonly Field[], parts: Places, depth: number): JsonNode => {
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
