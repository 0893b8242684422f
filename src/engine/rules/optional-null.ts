import { childPointer } from "../json/pointer.ts";
import { objectNode } from "../json/tree.ts";
import { describeTypes } from "../schema/describe.ts";
import { optionalIn } from "../schema/view.ts";
import type { ObjectRule } from "./rule.ts";

export const optionalNull: ObjectRule<"optional-null"> = {
  name: "optional-null",
  cause: "came as null",
  lesson: "leave an optional field out instead of sending null",
  problem: "type",
  stage: "object",
  apply(node, path, parts, { view }) {
    const isOptional = optionalIn(parts, node.value);
    const dropped = node.members.filter(
      ([key, { value }]) => value === null && isOptional(key) && !view.accepts(view.property(parts, key), null),
    );
    if (dropped.length === 0) return undefined;
    const isDropped = new Set(dropped);
    return {
      node: objectNode(node.members.filter((member) => !isDropped.has(member))),
      changes: dropped.map(([key]) => ({
        rule: "optional-null",
        path: childPointer(path, key),
        detail: `sent null; the field is optional and takes ${describeTypes(view, view.property(parts, key))}, so leave it out`,
      })),
    };
  },
};
