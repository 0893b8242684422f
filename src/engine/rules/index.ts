import type { Policy } from "../tools.ts";
import type { RuleName } from "../types.ts";
import { alias } from "./alias.ts";
import { autolink } from "./autolink.ts";
import { commentary } from "./commentary.ts";
import { copies } from "./copies.ts";
import { emptyExtra } from "./empty-extra.ts";
import { emptyObject } from "./empty-object.ts";
import { enumSpelling } from "./enum-spelling.ts";
import { envelope } from "./envelope.ts";
import { flattenedKeys } from "./flattened-keys.ts";
import { freeForm } from "./free-form.ts";
import { glmPairs } from "./glm-pairs.ts";
import { jsonSyntax } from "./json-syntax.ts";
import { keySpelling } from "./key-spelling.ts";
import { label } from "./label.ts";
import { loop } from "./loop.ts";
import { misplacedField } from "./misplaced-field.ts";
import { optionalNull } from "./optional-null.ts";
import { pathLineBreak } from "./path-line-break.ts";
import { pathSpelling } from "./path-spelling.ts";
import { placeholder } from "./placeholder.ts";
import { quotedScalar } from "./quoted-scalar.ts";
import type { Rule, RuleInfo } from "./rule.ts";
import { stringifiedCollection } from "./stringified-collection.ts";
import { templateMarkers } from "./template-markers.ts";
import { unwrapItem } from "./unwrap-item.ts";
import { wrapItem } from "./wrap-item.ts";

// The next six rules are implemented in `tool-names.ts`, `replies/`, `edits/` and `parse-errors.ts`. Only their
// descriptions are here.

const toolName: RuleInfo = {
  name: "tool-name",
  subject: "the call",
  cause: "came under another name",
  lesson: "use the tool's name exactly as it is offered",
  problem: "tool",
};

const leakedCall: RuleInfo = {
  name: "leaked-call",
  subject: "the call",
  cause: "came as text",
  lesson: "send a real tool call, not text",
  problem: "syntax",
};

const edit: RuleInfo = {
  name: "edit",
  cause: "differed from the file's text",
  lesson: "copy the old text from the file exactly",
  problem: "edit",
  editsText: true,
};

const parseError: RuleInfo = {
  name: "parse-error",
  subject: "the call",
  cause: "could not be parsed by the server",
  lesson: "send a well-formed tool call",
  problem: "syntax",
};

const stall: RuleInfo = {
  name: "stall",
  subject: "the reply",
  cause: "ended with no answer and no call",
  lesson: "end a reply with a call or an answer",
  problem: "missing",
};

const runaway: RuleInfo = {
  name: "runaway",
  subject: "the reply",
  cause: "repeated one passage over and over",
  lesson: "say each thing once",
  problem: "missing",
};

/** Within a stage, rules run in this order. */
const RULES: readonly (Rule | RuleInfo)[] = [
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
  freeForm,
  toolName,
  leakedCall,
  edit,
  pathSpelling,
  parseError,
  copies,
  stall,
  runaway,
  loop,
];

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
