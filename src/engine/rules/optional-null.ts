// Drops an optional field that is null, where the schema does not allow null.
import type { ObjectNode } from "../json/tree.ts";
import { asksForDryRun } from "../names.ts";
import { describeTypes } from "../notes/describe.ts";
import { requiredNames, type Subschemas } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import { dropMembers, type ObjectRule, type RuleContext, type Site } from "./rule.ts";
import { isUpdateTool } from "./tool-name.ts";

/** Whether a null for this optional field can only mean "left out". Without a dry-run field, a tool acts for real. */
export function nullMeansLeftOut(name: string, view: SchemaView, schemas: Subschemas): boolean {
  return !view.accepts(schemas, null) && !asksForDryRun(name, { takesText: view.takesFreeText(schemas) });
}

/**
 * Whether `left` would be an update that changes nothing, because only required fields or an `id` remain. The empty
 * values beside them, as in `{"id": "7", "assignee": null}`, are then probably meant to clear their fields.
 */
export function isEmptyUpdate(left: ObjectNode, site: Site & { parts: Subschemas }, context: RuleContext): boolean {
  // The required fields of a file edit, such as Hermes's `patch`, are the change itself.
  if (context.policy.builtIn?.files || !isUpdateTool(context.tool)) return false;
  // An item of a list has to name the record whose field it clears.
  if (site.role === "item" && left.members.length === 0) return false;
  const required = requiredNames(site.parts, left.value);
  return left.members.every(([key]) => key === "id" || required.includes(key));
}

export const optionalNull: ObjectRule = {
  name: "optional-null",
  cause: "came as null",
  lesson: "leave an optional field out instead of sending null",
  problem: "type",
  stage: "object",
  apply(node, site, context) {
    const { path, parts } = site;
    const { view } = context;
    const isOptional = view.optionalIn(parts, node.value);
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
