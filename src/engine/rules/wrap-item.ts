import { arrayNode, type JsonNode, soleMember } from "../json/tree.ts";
import { declaredNames, type Places, type SchemaView } from "../schema/view.ts";
import type { ValueRule } from "./rule.ts";

const COMMAND_FIELD = /^(?:command|cmd|args|argv)$/i;
/** Text that may be several items, none, or the start of JSON. */
const NOT_ONE_ITEM = /^$|[,\n\r]|^[[{]|^```|^".*"$|^'.*'$|^(?:null|None|undefined)$/;

function itemPlaces(view: SchemaView, list: Places): Places {
  return view.item(view.reach(list), 0);
}

export function listTakesText(view: SchemaView, list: Places): boolean {
  const items = itemPlaces(view, list);
  return (
    view.types(list).includes("array") &&
    (items.length === 0 || items.some((item) => view.types([item]).includes("string")))
  );
}

function mayBeOneItem(node: JsonNode, name: string, fields: readonly string[]): boolean {
  if (node.kind === "object") {
    // An open item schema accepts any object, such as `{"0": ..., "1": ...}`.
    return node.members.some(([key]) =>
      fields.length === 0 ? !/^\d+$/.test(key) : key === "item" || fields.includes(key),
    );
  }
  if (typeof node.value !== "string") return node.value !== null;
  const isCommandLine = COMMAND_FIELD.test(name) && /\s/.test(node.value);
  return !isCommandLine && !node.value.includes("\n") && !NOT_ONE_ITEM.test(node.value.trim());
}

export const wrapItem: ValueRule = {
  name: "wrap-item",
  stage: "value",
  summary: "send a plain list of the items",
  readings(node, { name, role, types, places }, { view }) {
    // In a list of lists, `[1, 2]` may mean `[[1, 2]]` as well as `[[1], [2]]`.
    if (!types.includes("array") || role === "item") return [];
    const fields = declaredNames(view.reach(itemPlaces(view, places)));
    const wrapped = (item: JsonNode): JsonNode[] => (mayBeOneItem(item, name, fields) ? [arrayNode([item])] : []);
    const [key, inner] = soleMember(node) ?? [];
    if (key === "item" && inner)
      return [...(inner.kind === "array" ? [inner] : []), ...wrapped(inner), ...wrapped(node)];
    return node.kind === "object" || view.accepts(places, [node.value]) ? wrapped(node) : [];
  },
};
