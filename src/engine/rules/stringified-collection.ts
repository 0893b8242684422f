// Decodes a list or object that was sent as JSON inside a string.
import { unlessRefused } from "../errors.ts";
import { readCollection } from "../json/decode.ts";
import { isLocation, isPattern } from "../names.ts";
import type { ValueRule } from "./rule.ts";

export const stringifiedCollection: ValueRule = {
  name: "stringified-collection",
  cause: "came as JSON inside a string",
  lesson: "send a list or object as JSON, not inside a string",
  problem: "type",
  stage: "value",
  advice: "send the JSON itself, not a string that holds it",
  coercions({ value }, { name, schemas }, { policy, view, escapeStyles }) {
    if (typeof value !== "string" || !(view.takes(schemas, "array") || view.takes(schemas, "object"))) return [];
    const itemsMayBeText = view.takesListOf(schemas, "string");
    // `[123]` may itself be a pattern or a folder.
    if (itemsMayBeText && (isPattern(name) || isLocation(name)) && /^\[[\d,]+\]$/.test(value)) return [];
    const strictOnly = policy.disabledRules.has("json-syntax");
    const { node, escapeStyle } =
      unlessRefused(() => readCollection(value, { name, schemas, scope: "field" }, view, strictOnly)) ?? {};
    // `wrap-item` may later put an object into a list, unless the undecoded text could itself be the list's item.
    if (!node || !(view.takes(schemas, node.kind) || (node.kind === "object" && !itemsMayBeText))) return [];
    if (escapeStyle) escapeStyles.add(escapeStyle);
    return [node];
  },
};
