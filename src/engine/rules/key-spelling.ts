import { declaredNames } from "../schema/subschema.ts";
import { knownKeysOf } from "../schema/unknown-keys.ts";
import { foldKey } from "../spelling.ts";
import { type ObjectRule, renameMembers, unrivalled } from "./rule.ts";

export const keySpelling: ObjectRule<"key-spelling"> = {
  name: "key-spelling",
  cause: "came in another spelling",
  lesson: "spell the field as the schema does",
  problem: "unknown",
  stage: "object",
  apply(node, { path, schemas, parts }, { view }) {
    const knownKeys = knownKeysOf(view, schemas);
    const unknownKeys = node.members.map(([key]) => key).filter((key) => knownKeys.isUnknown(key));
    if (unknownKeys.length === 0) return undefined;
    const fields = declaredNames(parts).map((field) => ({ field, folded: foldKey(field) }));
    const candidates = unknownKeys.flatMap((name) => {
      const spelling = foldKey(name);
      return fields.filter(({ folded }) => folded === spelling).map(({ field }) => ({ name, field }));
    });
    const renames = unrivalled(candidates).filter(({ field }) => !Object.hasOwn(node.value, field));
    return renameMembers("key-spelling", node, path, renames);
  },
};
