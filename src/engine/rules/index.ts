import type { Policy, RuleName } from "../types.ts";
import { alias } from "./alias.ts";
import { autolink } from "./autolink.ts";
import { commentary } from "./commentary.ts";
import { edit } from "./edit.ts";
import { emptyExtra } from "./empty-extra.ts";
import { emptyObject } from "./empty-object.ts";
import { enumSpelling } from "./enum-spelling.ts";
import { envelope } from "./envelope.ts";
import { flattenedKeys } from "./flattened-keys.ts";
import { glmPairs } from "./glm-pairs.ts";
import { jsonSyntax } from "./json-syntax.ts";
import { keySpelling } from "./key-spelling.ts";
import { label } from "./label.ts";
import { leakedCall } from "./leaked-call.ts";
import { loop } from "./loop.ts";
import { misplacedField } from "./misplaced-field.ts";
import { optionalNull } from "./optional-null.ts";
import { pathLineBreak } from "./path-line-break.ts";
import { pathSpelling } from "./path-spelling.ts";
import { placeholder } from "./placeholder.ts";
import { quotedScalar } from "./quoted-scalar.ts";
import type { Rule, RuleInfo } from "./rule.ts";
import { stall } from "./stall.ts";
import { stringifiedCollection } from "./stringified-collection.ts";
import { templateMarkers } from "./template-markers.ts";
import { toolName } from "./tool-name.ts";
import { unwrapItem } from "./unwrap-item.ts";
import { wrapItem } from "./wrap-item.ts";

/** Within a stage, rules run in this order. */
const RULES = [
  glmPairs,
  jsonSyntax,
  envelope,
  templateMarkers,
  alias,
  keySpelling,
  flattenedKeys,
  misplacedField,
  commentary,
  label,
  emptyExtra,
  placeholder,
  optionalNull,
  stringifiedCollection,
  quotedScalar,
  emptyObject,
  wrapItem,
  unwrapItem,
  enumSpelling,
  autolink,
  pathLineBreak,
  toolName,
  leakedCall,
  edit,
  pathSpelling,
  stall,
  loop,
] as const;

export const RULE_NAMES: readonly RuleName[] = RULES.map((rule) => rule.name);

export function ruleNamed(name: RuleName): RuleInfo {
  return RULES[RULE_NAMES.indexOf(name)] as RuleInfo;
}

type RuleAt<Stage, Each = Rule> = Each extends { stage: infer Stages } ? (Stage extends Stages ? Each : never) : never;

export function rulesAt<Stage extends Rule["stage"]>(stage: Stage, policy: Policy): RuleAt<Stage>[] {
  return RULES.filter(
    (rule) => "stage" in rule && rule.stage === stage && !policy.disabledRules.has(rule.name),
  ) as RuleAt<Stage>[];
}
