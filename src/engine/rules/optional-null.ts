import { asksForDryRun } from "../dry-run.ts";
import { dropMembers } from "../rewrite-members.ts";
import { optionalIn } from "../schema/defaults.ts";
import { describeTypes } from "../schema/describe.ts";
import type { Subschemas } from "../schema/subschema.ts";
import { takesFreeText } from "../schema/takes.ts";
import type { SchemaView } from "../schema/view.ts";
import { isEmptyUpdate } from "../updates.ts";
import type { ObjectRule } from "./rule.ts";

/** Whether a null for this optional field can only mean "left out". Without a dry-run field, the tool acts for real. */
export function nullMeansLeftOut(name: string, view: SchemaView, schemas: Subschemas): boolean {
  return !view.accepts(schemas, null) && !asksForDryRun(name, { takesText: takesFreeText(view, schemas) });
}

export const optionalNull: ObjectRule<"optional-null"> = {
  name: "optional-null",
  cause: "came as null",
  lesson: "leave an optional field out instead of sending null",
  problem: "type",
  stage: "object",
  apply(node, site, context) {
    const { path, parts } = site;
    const { view } = context;
    const isOptional = optionalIn(view, parts, node.value);
    const rewrite = dropMembers("optional-null", node, path, (key, value) =>
      value === null && isOptional(key) && nullMeansLeftOut(key, view, view.property(parts, key))
        ? `sent null; the field is optional and takes ${describeTypes(view, view.property(parts, key))}, so leave it out`
        : undefined,
    );
    if (!rewrite || !isEmptyUpdate(rewrite.node, site, context)) return rewrite;
    for (const change of rewrite.changes) context.keptNulls.add(change.path);
    return undefined;
  },
};
