import { childPointer } from "../json/pointer.ts";
import { objectNode } from "../json/tree.ts";
import { declares, requiredNames } from "../schema/view.ts";
import type { ObjectRule } from "./rule.ts";

export const alias: ObjectRule = {
  name: "alias",
  stage: "object",
  apply(node, path, parts, { policy, view }) {
    const candidates = Object.entries(policy.aliases)
      .filter(([field]) => declares(parts, field) && !Object.hasOwn(node.value, field))
      .flatMap(([field, names]) =>
        [...new Set(names)]
          .filter((name) => Object.hasOwn(node.value, name) && !declares(parts, name))
          .map((name) => ({ name, field })),
      );
    const renames = new Map<string, string>();
    for (const { name, field } of candidates) {
      const contested = candidates.filter((other) => other.name === name || other.field === field).length > 1;
      const failing =
        requiredNames(parts, node.value).includes(field) || view.property(parts, name).some((place) => place.forbidden);
      if (failing && !contested) renames.set(name, field);
    }
    if (renames.size === 0) return undefined;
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
