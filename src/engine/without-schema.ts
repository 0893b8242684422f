import { asksForDryRun, isContent } from "./fields.ts";
import { parseStrict } from "./json/parse.ts";
import { arrayNode, childPointer, type JsonNode, type Member, objectNode } from "./json/tree.ts";
import { tick } from "./limits.ts";
import { unlessRefused } from "./refusal.ts";
import type { Rewrite } from "./rules/rule.ts";
import type { Change, Policy } from "./types.ts";

/** Drops null fields and decodes stringified lists. With no schema, either may be just what the tool wants. */
export function usualRepairs(root: JsonNode, { disabledRules }: Policy): Rewrite {
  const changes: Change[] = [];
  const visitMember = ([key, child]: Member, parent: string): Member[] => {
    const path = childPointer(parent, key);
    const { value } = child;
    if (value === null && !asksForDryRun(key) && !disabledRules.has("optional-null")) {
      changes.push({ rule: "optional-null", path, detail: "sent null; an unused optional field is left out" });
      return [];
    }
    const looksLikeList = typeof value === "string" && value.startsWith("[") && !isContent(key, value);
    const list =
      looksLikeList && !disabledRules.has("stringified-collection")
        ? unlessRefused(() => parseStrict(value))
        : undefined;
    if (list)
      changes.push({
        rule: "stringified-collection",
        path,
        detail: "sent a string that holds a JSON list; a list is sent unquoted",
      });
    return [[key, visit(list ?? child, path)]];
  };
  const visit = (node: JsonNode, path: string): JsonNode => {
    tick();
    if (node.kind === "array")
      return arrayNode(node.items.map((item, index) => visit(item, childPointer(path, index))));
    return node.kind === "object" ? objectNode(node.members.flatMap((member) => visitMember(member, path))) : node;
  };
  return { node: visit(root, ""), changes };
}
