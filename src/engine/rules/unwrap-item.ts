// Takes a value out of a list of one, where the schema takes the value itself.
import { isLocation } from "../names.ts";
import type { ValueRule } from "./rule.ts";

export const unwrapItem: ValueRule = {
  name: "unwrap-item",
  cause: "came in a list",
  lesson: "send a single value without a list",
  problem: "type",
  stage: "value",
  advice: "send the value without the list",
  coercions(node, { name, role, schemas }, { view }) {
    const only = node.kind === "array" && node.items.length === 1 && role !== "item" ? node.items[0] : undefined;
    if (only?.kind !== "scalar" || only.value === null || /^$|\p{Cc}/u.test(String(only.value))) return [];
    // In a free-text field that is not a path or URL, the model may mean the list's JSON as the text.
    const mayBeListText = view.takesFreeText(schemas) && !isLocation(name);
    return !mayBeListText && view.accepts(schemas, only.value) ? [only] : [];
  },
};
