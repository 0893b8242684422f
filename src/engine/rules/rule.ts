import type { JsonType } from "../../util/values.ts";
import type { JsonNode, ObjectNode } from "../json/tree.ts";
import type { Places, SchemaView } from "../schema/view.ts";
import type { Change, Policy, RuleName } from "../types.ts";

export interface RuleContext {
  tool: string;
  policy: Policy;
  view: SchemaView;
}

/** Where in the call a value stands, and what the schema says of it there. */
export interface Site {
  path: string;
  /** The field's name; for an item, its list's name. */
  name: string;
  role: "root" | "item" | "optional" | "field";
  places: Places;
}

export interface Edit {
  node: JsonNode;
  changes: Change[];
}

/** Reads arguments that are not JSON. */
export interface TextRule {
  name: RuleName;
  stage: "text";
  read(text: string, context: RuleContext): Edit | undefined;
}

/** Sees the whole call, valid or not, `before` or `after` the rules that follow the schema. */
export interface CallRule {
  name: RuleName;
  stage: "before" | "after";
  apply(node: JsonNode, context: RuleContext): Edit | undefined;
}

/** Sees an object with the parts of the schema that apply to it, each union decided. */
export interface ObjectRule {
  name: RuleName;
  stage: "object";
  apply(node: ObjectNode, path: string, parts: Places, context: RuleContext): (Edit & { node: ObjectNode }) | undefined;
}

/** Offers readings of a value whose type is ruled out. One is taken only if no other is valid too. */
export interface ValueRule {
  name: RuleName;
  stage: "value";
  readings(node: JsonNode, site: Site & { types: readonly JsonType[] }, context: RuleContext): JsonNode[];
  /** What the rule does, for a value too long to show. */
  summary: string;
}

export type Rule = TextRule | CallRule | ObjectRule | ValueRule;
