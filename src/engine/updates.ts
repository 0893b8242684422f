import { wordsOf } from "./fields.ts";
import type { ObjectNode } from "./json/tree.ts";
import type { RuleContext, Site } from "./rules/rule.ts";
import { requiredNames, type Subschemas } from "./schema/subschema.ts";

/** Whether a tool's name, without its MCP server's, has the word "update" or "patch". */
export function isUpdateTool(tool: string): boolean {
  return /\b(?:update|patch)\b/.test(wordsOf(tool.split("__").at(-1) as string));
}

/**
 * Whether `left` would be an update that changes nothing, because only required fields or an `id` remain. The empty
 * values that were sent beside them are then probably meant to clear their fields.
 */
export function isEmptyUpdate(left: ObjectNode, site: Site & { parts: Subschemas }, context: RuleContext): boolean {
  // The required fields of a file edit, such as Hermes's `patch`, are the change itself.
  if (context.policy.builtIn?.files || !isUpdateTool(context.tool)) return false;
  // An item of a list has to name the record whose field it clears.
  if (site.role === "item" && left.members.length === 0) return false;
  const required = requiredNames(site.parts, left.value);
  return left.members.every(([key]) => key === "id" || required.includes(key));
}
