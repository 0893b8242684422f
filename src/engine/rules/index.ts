import type { Policy } from "../tools.ts";
import type { RuleName } from "../types.ts";
import { alias } from "./alias.ts";
import { autolink } from "./autolink.ts";
import { commentary } from "./commentary.ts";
import { emptyExtra } from "./empty-extra.ts";
import { emptyObject } from "./empty-object.ts";
import { enumSpelling } from "./enum-spelling.ts";
import { envelope } from "./envelope.ts";
import { flattenedKeys } from "./flattened-keys.ts";
import { glmPairs } from "./glm-pairs.ts";
import { jsonSyntax } from "./json-syntax.ts";
import { keySpelling } from "./key-spelling.ts";
import { label } from "./label.ts";
import { misplacedField } from "./misplaced-field.ts";
import { optionalNull } from "./optional-null.ts";
import { pathLineBreak } from "./path-line-break.ts";
import { placeholder } from "./placeholder.ts";
import { quotedScalar } from "./quoted-scalar.ts";
import type { Rule, RuleInfo } from "./rule.ts";
import { stringifiedCollection } from "./stringified-collection.ts";
import { templateMarkers } from "./template-markers.ts";
import { unwrapItem } from "./unwrap-item.ts";
import { wrapItem } from "./wrap-item.ts";

/** The rules that repair a call's arguments. Within a stage, they run in this order. */
const ARGUMENT_RULES: readonly Rule[] = [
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
];

/**
 * The rules that need more than a call's arguments. Only their descriptions are here, so that a hook need not load
 * their code. That is in this folder under the rule's name, or else in replies/ or check-edit.ts.
 */
const OTHER_RULES: readonly RuleInfo[] = [
  {
    name: "free-form",
    subject: "the patch",
    cause: "came as a function's arguments or inside JSON",
    lesson: "send the patch as plain text",
    problem: "type",
  },
  {
    name: "tool-name",
    subject: "the call",
    cause: "came under another name",
    lesson: "use the tool's name exactly as it is offered",
    problem: "tool",
  },
  {
    name: "leaked-call",
    subject: "the call",
    cause: "came as text",
    lesson: "send a real tool call, not text",
    problem: "syntax",
  },
  {
    name: "edit",
    cause: "differed from the file's text",
    lesson: "copy the old text from the file exactly",
    problem: "edit",
    editsText: true,
  },
  {
    name: "path-spelling",
    cause: "was spelt differently from the file's name",
    lesson: "copy a file's name exactly, with its spaces and quote marks",
    problem: "value",
    editsText: true,
  },
  {
    name: "parse-error",
    subject: "the call",
    cause: "could not be parsed by the server",
    lesson: "send a well-formed tool call",
    problem: "syntax",
  },
  {
    name: "copies",
    subject: "the call",
    cause: "came several times in one reply",
    lesson: "send each call once",
    problem: "value",
  },
  {
    name: "stall",
    subject: "the reply",
    cause: "ended with no answer and no call",
    lesson: "end a reply with a call or an answer",
    problem: "missing",
  },
  {
    name: "runaway",
    subject: "the reply",
    cause: "repeated one passage over and over",
    lesson: "say each thing once",
    problem: "missing",
  },
  {
    name: "loop",
    subject: "the call",
    cause: "came again with the same result",
    lesson: "try something else",
    problem: "value",
  },
];

const RULES = [...ARGUMENT_RULES, ...OTHER_RULES];

export const RULE_NAMES: readonly RuleName[] = RULES.map((rule) => rule.name);

export function ruleNamed(name: RuleName): RuleInfo {
  return RULES[RULE_NAMES.indexOf(name)] as RuleInfo;
}

/** The rules of one stage that are not turned off. */
export function rulesAt<Stage extends Rule["stage"]>(stage: Stage, policy: Policy): (Rule & { stage: Stage })[] {
  return ARGUMENT_RULES.filter(
    (rule): rule is Rule & { stage: Stage } => rule.stage === stage && !policy.disabledRules.has(rule.name),
  );
}
