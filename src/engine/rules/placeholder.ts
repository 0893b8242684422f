// Drops an optional field that is `""` or `"null"`, where that cannot be a real value.
import { asksForDryRun } from "../names.ts";
import type { Subschemas } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import { isEmptyUpdate } from "./optional-null.ts";
import { dropMembers, type ObjectRule } from "./rule.ts";

function meansLeftOut(text: string, view: SchemaView, schemas: Subschemas): boolean {
  const mayBeText = view.takesFreeText(schemas) || view.takesListOf(schemas, "string");
  if (mayBeText || view.matchingMembers(schemas, text).length > 0) return false;
  const takesNull = view.accepts(schemas, null);
  // Where no string is allowed, `quoted-scalar` reads "null".
  if (text === "null") return !takesNull && view.takes(schemas, "string");
  // If null is allowed, the model may mean to clear a value, which leaving the field out would keep.
  return !takesNull || view.appliedParts(schemas).some(({ keywords }) => keywords.default === null);
}

export const placeholder: ObjectRule = {
  name: "placeholder",
  cause: "came as a placeholder",
  lesson: "leave an optional field out instead of sending a placeholder",
  problem: "value",
  stage: "object",
  apply(node, site, context) {
    const { path, parts } = site;
    const { view, policy } = context;
    const blanks = path === "" ? policy.builtIn?.blanks : undefined;
    const rewrite = dropMembers("placeholder", node, path, (key, value) => {
      if ((value !== "" && value !== "null") || !view.optionalIn(parts, node.value)(key)) return undefined;
      // Without the field, the tool would act for real.
      if (asksForDryRun(key)) return undefined;
      const isPlaceholder =
        (value === "" && blanks?.includes(key)) || meansLeftOut(value, view, view.property(parts, key));
      return isPlaceholder ? `sent "${value}"; the field is optional, so leave it out` : undefined;
    });
    return rewrite && isEmptyUpdate(rewrite.node, site, context) ? undefined : rewrite;
  },
};
