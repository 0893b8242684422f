// Renames a key that differs from exactly one field only in case, separators, padding or quotes. It acts under an open
// schema too, where the tool would silently ignore the key.
import { normaliseKey } from "../names.ts";
import { declaredNames } from "../schema/subschema.ts";
import { knownKeysOf } from "../schema/unknown-keys.ts";
import { type ObjectRule, renameMembers, unambiguous } from "./rule.ts";

export const keySpelling: ObjectRule = {
  name: "key-spelling",
  cause: "came in another spelling",
  lesson: "spell the field as the schema does",
  problem: "unknown",
  stage: "object",
  apply(node, { path, schemas, parts }, { view }) {
    const knownKeys = knownKeysOf(view, schemas);
    const unknownKeys = node.members.map(([key]) => key).filter((key) => knownKeys.isUnknown(key));
    if (unknownKeys.length === 0) return undefined;
    const fields = declaredNames(parts).map((field) => ({ field, normalised: normaliseKey(field) }));
    const candidates = unknownKeys.flatMap((name) => {
      const spelling = normaliseKey(name);
      return fields.filter(({ normalised }) => normalised === spelling).map(({ field }) => ({ name, field }));
    });
    const renames = unambiguous(candidates).filter(({ field }) => !Object.hasOwn(node.value, field));
    return renameMembers("key-spelling", node, path, renames);
  },
};
