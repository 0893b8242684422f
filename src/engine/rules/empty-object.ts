import { arrayNode } from "../json/tree.ts";
import type { ValueRule } from "./rule.ts";

export const emptyObject: ValueRule = {
  name: "empty-object",
  stage: "value",
  summary: "send []",
  readings(node, { places }, { view }) {
    return node.kind === "object" && node.members.length === 0 && view.accepts(places, []) ? [arrayNode([])] : [];
  },
};
