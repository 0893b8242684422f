import { type JsonNode, soleMember } from "../json/tree.ts";
import { declares, requiredNames } from "../schema/view.ts";
import { ENVELOPE_KEYS } from "../screen.ts";
import type { RuleName } from "../types.ts";
import { decodeCollection } from "./json-syntax.ts";
import type { CallRule, Edit, RuleContext } from "./rule.ts";

function edit(node: JsonNode, detail: string, rule: RuleName = "envelope"): Edit {
  return { node, changes: [{ rule, path: "", detail }] };
}

function objectIn(node: JsonNode, { policy }: RuleContext): JsonNode | undefined {
  const inner = typeof node.value === "string" ? decodeCollection(node.value, policy, "call") : node;
  return inner?.kind === "object" ? inner : undefined;
}

/** The call under one or more envelope keys. */
function contentOf(node: JsonNode, context: RuleContext): JsonNode | undefined {
  const { view, policy } = context;
  const [key, value] = soleMember(node) ?? [];
  if (key === undefined || !value || !ENVELOPE_KEYS.includes(key)) return undefined;
  const parts = view.reach(view.root);
  const isField = (name: string): boolean => declares(parts, name) || requiredNames(parts).includes(name);
  // A schema for all other keys, unlike their mere tolerance, makes the envelope key a real field.
  if (isField(key) || view.property(parts, key).some((place) => Object.keys(place.keywords).length > 0))
    return undefined;
  const inner = objectIn(value, context);
  if (inner?.kind !== "object") return undefined;
  if (inner.members.length === 0 && !parts.some((part) => part.keywords.properties)) return undefined;
  const isAlias = (name: string): boolean =>
    Object.entries(policy.aliases).some(([field, names]) => names.includes(name) && declares(parts, field));
  return inner.members.every(([name]) => isField(name) || isAlias(name)) ? inner : contentOf(inner, context);
}

export const envelope: CallRule<"envelope"> = {
  name: "envelope",
  cause: "came inside a wrapper",
  lesson: "send the fields as one object, at the top level",
  problem: "type",
  stage: "before",
  apply(node, context) {
    const { view, policy } = context;
    const types = view.types(view.root);
    if (node.kind === "object") {
      const content = contentOf(node, context);
      return content && edit(content, `sent inside "${node.members[0]?.[0]}"; the fields belong at the top level`);
    }
    if (!types.includes("object")) return undefined;
    if (node.kind === "scalar") {
      const content = types.includes("string") ? undefined : objectIn(node, context);
      return content && edit(content, "sent as a string that holds JSON; the tool takes the object itself");
    }
    const [only, ...others] = node.items;
    const strayBrackets = only?.kind === "object" && others.length === 0 && !types.includes("array");
    if (!strayBrackets || policy.disabledRules.has("json-syntax")) return undefined;
    return edit(only, "sent inside list brackets; the tool takes the object itself", "json-syntax");
  },
};
