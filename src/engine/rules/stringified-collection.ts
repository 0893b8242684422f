import { decodeCollection } from "./json-syntax.ts";
import type { ValueRule } from "./rule.ts";
import { listTakesText } from "./wrap-item.ts";

export const stringifiedCollection: ValueRule<"stringified-collection"> = {
  name: "stringified-collection",
  cause: "came as JSON inside a string",
  lesson: "send a list or object as JSON, not inside a string",
  problem: "type",
  stage: "value",
  summary: "send the JSON itself, not a string that holds it",
  readings({ value }, site, { policy, view }) {
    if (typeof value !== "string" || !(site.types.includes("array") || site.types.includes("object"))) return [];
    const decoded = decodeCollection(value, policy, "field");
    if (!decoded) return [];
    if (site.types.includes(decoded.kind as "array" | "object")) return [decoded];
    // An object may yet become a list's one item, unless the text could be that item as it stands.
    return decoded.kind === "object" && !listTakesText(view, site.places) ? [decoded] : [];
  },
};
