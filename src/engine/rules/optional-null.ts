import { dropMembers } from "../rewrite-members.ts";
import { optionalIn } from "../schema/defaults.ts";
import { describeTypes } from "../schema/describe.ts";
import type { ObjectRule } from "./rule.ts";

export const optionalNull: ObjectRule<"optional-null"> = {
  name: "optional-null",
  cause: "came as null",
  lesson: "leave an optional field out instead of sending null",
  problem: "type",
  stage: "object",
  apply(node, { path, parts }, { view }) {
    const isOptional = optionalIn(view, parts, node.value);
    return dropMembers("optional-null", node, path, (key, value) =>
      value === null && isOptional(key) && !view.accepts(view.property(parts, key), null)
        ? `sent null; the field is optional and takes ${describeTypes(view, view.property(parts, key))}, so leave it out`
        : undefined,
    );
  },
};
