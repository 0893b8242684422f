// Drops an undeclared field whose value is `""`, `null`, `[]` or `{}`, if the tool would refuse it.
import { own } from "../../util/values.ts";
import { tick } from "../errors.ts";
import { asksForDryRun, closestName, normaliseKey } from "../names.ts";
import { knownKeysOf } from "../schema/unknown-keys.ts";
import { dropMembers, type ObjectRule } from "./rule.ts";

function isEmpty(value: unknown): boolean {
  return value === "" || value === null || (typeof value === "object" && Object.keys(value).length === 0);
}

export const emptyExtra: ObjectRule = {
  name: "empty-extra",
  cause: "is empty, and not a field",
  lesson: "send only the tool's own fields",
  problem: "unknown",
  stage: "object",
  apply(node, { path, schemas, parts }, { view, policy }) {
    const knownKeys = knownKeysOf(view, schemas);
    // A tool that tolerates other keys may still fail on one that has no name.
    const isRefused = (key: string): boolean => key === "" || view.forbids(parts, key);
    const isCandidate = (key: string, value: unknown): boolean =>
      knownKeys.isUnknown(key) && isEmpty(value) && isRefused(key);
    if (!node.members.some(([key, { value }]) => isCandidate(key, value))) return undefined;
    // An empty value says "clear this" or "replace with nothing" if its key is meant for a real field.
    if (view.missingNames(parts, node.value).length > 0) return undefined;
    const absent = knownKeys.declared.filter((name) => !Object.hasOwn(node.value, name));
    const mayMeanField = (key: string): boolean => {
      tick();
      const isOtherName = (name: string): boolean =>
        normaliseKey(name) === normaliseKey(key) || !!own(policy.aliases, name)?.includes(key);
      // Without a dry-run field, even an empty one, the tool would act for real.
      return asksForDryRun(key) || knownKeys.declared.some(isOtherName) || closestName(key, absent) !== undefined;
    };
    return dropMembers("empty-extra", node, path, (key, value) =>
      isCandidate(key, value) && !mayMeanField(key)
        ? "not a field that the schema takes, and empty, so leave it out"
        : undefined,
    );
  },
};
