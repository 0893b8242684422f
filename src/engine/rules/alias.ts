import { childPointer } from "../json/pointer.ts";
import { objectNode } from "../json/tree.ts";
import { declares, requiredNames } from "../schema/view.ts";
import type { ObjectRule } from "./rule.ts";

export const alias: ObjectRule<"alias"> = {
  name: "alias",
  cause: "came under another name",
  lesson: "use the schema's name for the field",
  problem: "unknown",
  stage: "object",
  apply(node, path, parts, { policy, view }) {
    const candidates = Object.entries(policy.aliases)
      .filter(([field]) => declares(parts, field) && !Object.hasOwn(node.value, field))
      .flatMap(([field, names]) =>
        [...new Set(names)]
          .filter((name) => Object.hasOwn(node.value, name) && !declares(parts, name))
          .map((name) => ({ name, field })),
      );
    const clear = candidates.filter(
      ({ name, field }) => candidates.filter((other) => other.name === name || other.field === field).length === 1,
    );
    const failing = clear.some(
      ({ name, field }) =>
        requiredNames(parts, node.value).includes(field) || view.property(parts, name).some((place) => place.forbidden),
    );
    if (!failing) return undefined;
    // All or none: an open schema would let the tool run and silently ignore an alias that was left.
    const renames = new Map(clear.map(({ name, field }) => [name, field]));
    return {
      node: objectNode(node.members.map(([key, value]) => [renames.get(key) ?? key, value])),
      changes: [...renames].map(([name, field]) => ({
        rule: "alias",
        path: childPointer(path, field),
        detail: `sent as "${name}"; the schema calls it "${field}"`,
      })),
    };
  },
};
