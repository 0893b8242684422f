// Takes the arguments out of a wrapper: `{"arguments": {...}}`, a string that holds them, or a list of one.
import { isRecord, typeOf } from "../../util/values.ts";
import { unlessRefused } from "../errors.ts";
import { NAME_KEYS } from "../families/plain-calls.ts";
import { readCollection } from "../json/decode.ts";
import { type JsonNode, type Member, objectNode, print } from "../json/tree.ts";
import { normaliseKey } from "../names.ts";
import { declaredNames, declares, requiredNames } from "../schema/subschema.ts";
import type { RuleName } from "../types.ts";
import type { CallRule, Rewrite, RuleContext } from "./rule.ts";

const ENVELOPE_KEYS: readonly string[] = ["arguments", "input", "parameters"];

/** A quick test, for calls that pass their schema: whether the only key is one of the envelope keys. */
export function mayBeEnvelope(value: unknown): boolean {
  const keys = isRecord(value) ? Object.keys(value) : [];
  return keys.length === 1 && ENVELOPE_KEYS.includes(keys[0] as string);
}

function unwrapped(node: JsonNode, detail: string, rule: RuleName = "envelope"): Rewrite {
  return { node, changes: [{ rule, path: "", detail }] };
}

/** What models send to a tool that has no fields. */
const EMPTY_VALUES = ["null", "[]", '""'];

function objectIn(node: JsonNode, { policy, view }: RuleContext): JsonNode | undefined {
  const { value } = node;
  const target = { name: "", schemas: view.root, scope: "call" } as const;
  const strictOnly = policy.disabledRules.has("json-syntax");
  const inner =
    typeof value === "string" ? unlessRefused(() => readCollection(value, target, view, strictOnly))?.node : node;
  return inner?.kind === "object" ? inner : undefined;
}

/** An object's only member, not counting undeclared ones that just repeat the tool's name or `"type": "function"`. */
function wrapperOf(node: JsonNode, { tool, view }: RuleContext): Member | undefined {
  if (node.kind !== "object") return undefined;
  const isHeader = ([key, { value }]: Member): boolean =>
    ((value === tool && NAME_KEYS.includes(key)) || (key === "type" && value === "function")) &&
    !declares(view.possibleParts(view.root), key);
  const rest = node.members.filter((member) => !isHeader(member));
  return rest.length === 1 ? rest[0] : undefined;
}

function takesNoFields({ view }: RuleContext): boolean {
  const parts = view.possibleParts(view.root);
  const saysSo = parts.some(({ keywords }) => keywords.properties || keywords.additionalProperties === false);
  return saysSo && declaredNames(parts).length === 0 && view.accepts(view.root, {});
}

/** The real arguments inside one or more envelope keys. */
function contentOf(node: JsonNode, context: RuleContext): JsonNode | undefined {
  const { view, policy } = context;
  const [key, value] = wrapperOf(node, context) ?? [];
  if (key === undefined || !value || !ENVELOPE_KEYS.includes(key)) return undefined;
  const parts = view.possibleParts(view.root);
  const isField = (name: string): boolean => declares(parts, name) || requiredNames(parts).includes(name);
  // If `additionalProperties` describes the other keys, and does not just allow them, the envelope key is a real field.
  if (isField(key) || view.property(parts, key).some((subschema) => Object.keys(subschema.keywords).length > 0))
    return undefined;
  const inner = objectIn(value, context);
  if (inner?.kind !== "object") return undefined;
  if (inner.members.length === 0 && !parts.some((part) => part.keywords.properties)) return undefined;
  const isAlias = (name: string): boolean =>
    Object.entries(policy.aliases).some(([field, names]) => names.includes(name) && declares(parts, field));
  const spellings = new Set(declaredNames(parts).map(normaliseKey));
  return inner.members.every(([name]) => isField(name) || isAlias(name) || spellings.has(normaliseKey(name)))
    ? inner
    : contentOf(inner, context);
}

export const envelope: CallRule = {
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
      if (!content) return undefined;
      return unwrapped(content, `sent inside "${wrapperOf(node, context)?.[0]}"; the fields belong at the top level`);
    }
    if (!types.includes("object")) return undefined;
    const mayRepairSyntax = !policy.disabledRules.has("json-syntax") && !types.includes(typeOf(node.value));
    if (mayRepairSyntax && EMPTY_VALUES.includes(print(node)) && takesNoFields(context))
      return unwrapped(objectNode([]), "not an object; the tool has no fields, so send {}", "json-syntax");
    if (node.kind === "scalar") {
      const content = types.includes("string") ? undefined : objectIn(node, context);
      return content && unwrapped(content, "sent as a string that holds JSON; the tool takes the object itself");
    }
    const [only, ...others] = node.items;
    if (!mayRepairSyntax || only?.kind !== "object" || others.length > 0) return undefined;
    return unwrapped(only, "sent inside list brackets; the tool takes the object itself", "json-syntax");
  },
};
