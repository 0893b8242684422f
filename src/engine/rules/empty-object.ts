// Reads `{}` as `[]` where the schema takes a list that may be empty.
import { arrayNode } from "../json/tree.ts";
import type { ValueRule } from "./rule.ts";

export const emptyObject: ValueRule = {
  name: "empty-object",
  cause: "came as {} for a list",
  lesson: "send [] for an empty list",
  problem: "type",
  stage: "value",
  advice: "send []",
  coercions(node, { schemas }, { view }) {
    return node.kind === "object" && node.members.length === 0 && view.accepts(schemas, []) ? [arrayNode([])] : [];
  },
};
