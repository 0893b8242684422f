// Drops a field that only explains the call, such as `explanation`, if the host's table names it and it is forbidden.
import { dropMembers, type ObjectRule } from "./rule.ts";

export const commentary: ObjectRule = {
  name: "commentary",
  cause: "is commentary that the tool refuses",
  lesson: "send only the tool's own fields",
  problem: "unknown",
  stage: "object",
  apply(node, { path, parts }, { view, policy }) {
    const fields = path === "" ? policy.builtIn?.commentary : undefined;
    if (!fields) return undefined;
    return dropMembers("commentary", node, path, (key, value) =>
      fields.includes(key) && typeof value === "string" && view.forbids(parts, key)
        ? "the tool takes no commentary, so leave it out"
        : undefined,
    );
  },
};
