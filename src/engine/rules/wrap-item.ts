import type { JsonType } from "../../util/values.ts";
import { wordsOf } from "../fields.ts";
import { arrayNode, type JsonNode, soleMember } from "../json/tree.ts";
import { declaredNames, type Places, type SchemaView } from "../schema/view.ts";
import type { ValueRule } from "./rule.ts";

const COMMAND_FIELD = /(?:^| )(?:command|cmd|args|argv|arguments)$/;
/** Text that may be several items, or none. */
const NOT_ONE_ITEM = /^$|[,，、]|^<item>|^(?:null|None|undefined)$/;
/** `{name}.ts` is a template, and no start of an object. */
const LOOKS_ENCODED = /^\[|^\{\s*(?:["'“\\{}]|[\w$.-]+\s*:|\w*$)|^```|^".*"$|^'.*'$/;

function itemPlaces(view: SchemaView, list: Places): Places {
  return view.item(view.reach(list), 0);
}

function listTakes(type: JsonType, view: SchemaView, list: Places): boolean {
  const items = itemPlaces(view, list);
  return (
    view.types(list).includes("array") &&
    (items.length === 0 || items.some((item) => view.types([item]).includes(type)))
  );
}

export function listTakesText(view: SchemaView, list: Places): boolean {
  return listTakes("string", view, list);
}

function mayBeOneItem(node: JsonNode, name: string, fields: readonly string[]): boolean {
  if (node.kind === "object") {
    const [sole = "", inner] = soleMember(node) ?? [];
    // `{"todos": [...]}` is more likely the list under a name of its own than one item.
    if (inner?.kind === "array" && sole !== "item" && !fields.includes(sole)) return false;
    // An open item schema accepts any object, such as `{"0": ..., "1": ...}`.
    return node.members.some(([key]) =>
      fields.length === 0 ? !/^\d+$/.test(key) : key === "item" || fields.includes(key),
    );
  }
  if (typeof node.value !== "string") return node.value !== null;
  const isCommandLine = COMMAND_FIELD.test(wordsOf(name)) && /\s/.test(node.value);
  const text = node.value.trim();
  return !isCommandLine && !/[\n\r]/.test(node.value) && !NOT_ONE_ITEM.test(text) && !LOOKS_ENCODED.test(text);
}

export const wrapItem: ValueRule<"wrap-item"> = {
  name: "wrap-item",
  cause: "came without its list",
  lesson: "send a list even for one item",
  problem: "type",
  stage: "value",
  summary: "send a plain list of the items",
  readings(node, { name, role, types, places }, { view }) {
    if (!types.includes("array")) return [];
    const fields = declaredNames(view.reach(itemPlaces(view, places)));
    const wrapped = (item: JsonNode): JsonNode[] => {
      const fitsType = item.kind === "scalar" || listTakes(item.kind, view, places);
      return fitsType && mayBeOneItem(item, name, fields) ? [arrayNode([item])] : [];
    };
    const [key, inner] = soleMember(node) ?? [];
    if (key === "item" && inner)
      return [...(inner.kind === "array" ? [inner] : []), ...wrapped(inner), ...wrapped(node)];
    // In a list of lists, `[1, 2]` may mean `[[1, 2]]` as well as `[[1], [2]]`.
    if (role === "item") return [];
    // An object's own faults may yet be repaired.
    return node.kind === "object" || view.accepts(places, [node.value]) ? wrapped(node) : [];
  },
};
