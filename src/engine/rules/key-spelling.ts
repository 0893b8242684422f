import { renameMembers, unrivalled } from "../edit-members.ts";
import { declaredNames } from "../schema/place.ts";
import { foldKey } from "../spelling.ts";
import { outlineOf } from "../strays.ts";
import type { ObjectRule } from "./rule.ts";

export const keySpelling: ObjectRule<"key-spelling"> = {
  name: "key-spelling",
  cause: "came in another spelling",
  lesson: "spell the field as the schema does",
  problem: "unknown",
  stage: "object",
  apply(node, { path, places, parts }, { view }) {
    const outline = outlineOf(view, places);
    const strays = node.members.map(([key]) => key).filter((key) => outline.isStray(key));
    if (strays.length === 0) return undefined;
    const fields = declaredNames(parts).map((field) => ({ field, folded: foldKey(field) }));
    const candidates = strays.flatMap((name) => {
      const spelling = foldKey(name);
      return fields.filter(({ folded }) => folded === spelling).map(({ field }) => ({ name, field }));
    });
    const renames = unrivalled(candidates).filter(({ field }) => !Object.hasOwn(node.value, field));
    return renameMembers("key-spelling", node, path, renames);
  },
};
