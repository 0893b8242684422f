// Checks one call's arguments. A valid call with nothing suspect in it passes at once. Otherwise the text is read into
// a tree, the rules are applied until nothing changes, and the result is validated again.

import { hasTooManyValues, TOO_MANY_VALUES } from "../util/json-source.ts";
import { dig, isRecord, tryParse, unlessThrown } from "../util/values.ts";
import {
  checkDepth,
  cutOff,
  MAX_PAYLOAD_BYTES,
  Refusal,
  refuse,
  resetLimits,
  tick,
  Uncheckable,
  unlessRefused,
} from "./errors.ts";
import type { FamilyName } from "./families/family.ts";
import { endsInClosers, findMarker, hasStrayThinkCloser, leaksIntoContent } from "./families/markers.ts";
import { buildTree, parseStrict, tokenize } from "./json/parse.ts";
import {
  arrayNode,
  childPointer,
  type JsonNode,
  type Member,
  mapText,
  objectNode,
  print,
  type TextMapper,
} from "./json/tree.ts";
import { asksForDryRun, isContent, isPath } from "./names.ts";
import { rejectedNote, repairedNote, suspectNote, warningNote } from "./notes/calls.ts";
import { SchemaRepairer } from "./rules/apply.ts";
import { autolink, withoutAutolinks } from "./rules/autolink.ts";
import { mayBeEnvelope } from "./rules/envelope.ts";
import { ruleNamed, rulesAt } from "./rules/index.ts";
import { isBrokenPath, pathLineBreak } from "./rules/path-line-break.ts";
import type { Rewrite, RuleContext } from "./rules/rule.ts";
import { describeLeak, findSwallowed, templateMarkers } from "./rules/template-markers.ts";
import { diagnose, findWarnings } from "./schema/diagnose.ts";
import { declaredAnywhere } from "./schema/subschema.ts";
import { findUnknownKeys } from "./schema/unknown-keys.ts";
import { SchemaView } from "./schema/view.ts";
import { ANYTHING, type Policy, type Validators } from "./tools.ts";
import {
  type Change,
  type Finding,
  hasNoArguments,
  type Note,
  type Outcome,
  type Problem,
  type Repair,
} from "./types.ts";

export interface ArgumentCheck {
  tool: string;
  text: string;
  policy: Policy;
  validators?: Validators | undefined;
  /** Set on the last call of a reply that hit the token limit. */
  cutOff?: boolean | undefined;
}

/** One repair can uncover another, such as an envelope whose keys carried tags. */
const MAX_PASSES = 4;
const AT_TOKEN_LIMIT = "the reply hit the token limit in this call, so its last value may be unfinished";
const MIXED_FIELDS =
  "several fields are strings that hold JSON, and they escape backslashes in different ways. Send the JSON itself";

/** Whether a key or string holds an autolink, a leaked marker or a path with a line break. */
function hasSuspectText(
  value: unknown,
  families: readonly FamilyName[],
  name = "",
  depth = 0,
  isItem = false,
): boolean {
  checkDepth(depth);
  if (typeof value === "string") {
    if (findMarker(value, families) >= 0 && (!isContent(name, value) || leaksIntoContent(value, families))) return true;
    if (endsInClosers(value, name, families) || hasStrayThinkCloser(value, name, families)) return true;
    if (isBrokenPath(name, value, isItem)) return true;
    return !value.includes("\n") && value.includes("](") && isPath(name, value) && withoutAutolinks(value) !== value;
  }
  if (Array.isArray(value)) return value.some((item) => hasSuspectText(item, families, name, depth + 1, true));
  if (!isRecord(value)) return false;
  return Object.keys(value).some(
    (key) => findMarker(key, families) >= 0 || hasSuspectText(value[key], families, key, depth + 1),
  );
}

/** Whether a call has an undeclared field, or a blank one that the host's table forbids. A schema may allow either. */
function hasIgnoredOrBlankField(call: unknown, view: SchemaView, { builtIn = {} }: Policy): boolean {
  const neverBlank = [...(builtIn.blanks ?? []), ...Object.keys(builtIn.labels ?? {})];
  return neverBlank.some((field) => dig(call, field) === "") || findUnknownKeys(view, call).length > 0;
}

/**
 * The fast path for most calls: whether the arguments pass their schema, and have none of the faults that a schema lets
 * through. `false` only means that the rules have to decide.
 */
function needsNoRules(value: unknown, validators: Validators, policy: Policy): boolean {
  try {
    if (mayBeEnvelope(value) || hasSuspectText(value, policy.markerFamilies) || !validators.at("")(value)) return false;
    const view = new SchemaView(validators);
    return !hasIgnoredOrBlankField(value, view, policy) && findSwallowed(value, view).length === 0;
  } catch {
    return false;
  }
}

/**
 * Reads the arguments into a tree, with the text rules if they are not JSON. `sent` is the parsed `text`, if it is
 * JSON.
 */
function readArguments(text: string, sent: unknown, context: RuleContext): Rewrite {
  if (sent !== undefined) return { node: buildTree(tokenize(text)), changes: [] };
  const { markerFamilies, disabledRules } = context.policy;
  try {
    for (const rule of rulesAt("text", context.policy)) {
      const rewrite = rule.read(text, context);
      if (rewrite) return rewrite;
    }
    return refuse("syntax", "the text is not valid JSON");
  } catch (error) {
    const leaked = !disabledRules.has("template-markers") && findMarker(text, markerFamilies) >= 0;
    if (!(error instanceof Refusal) || !leaked || error.findings[0]?.kind === "marker") throw error;
    throw new Refusal([...error.findings, { kind: "marker", path: "", detail: describeLeak(text, markerFamilies) }]);
  }
}

function applyRules(start: Rewrite, context: RuleContext): Rewrite {
  const { view, policy } = context;
  const repair = (node: JsonNode): Rewrite | undefined =>
    view.validators.at("")(node.value) && !hasIgnoredOrBlankField(node.value, view, policy)
      ? undefined
      : new SchemaRepairer(context).repair(node, { path: "", name: "", role: "root", schemas: view.root });
  const steps = [...rulesAt("before", policy), { apply: repair }, ...rulesAt("after", policy)];
  let { node, changes } = start;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const before = changes.length;
    for (const step of steps) {
      const rewrite = step.apply(node, context);
      if (rewrite) [node, changes] = [rewrite.node, changes.concat(rewrite.changes)];
    }
    if (context.escapeStyles.size > 1) throw new Refusal([{ kind: "type", path: "", detail: MIXED_FIELDS }]);
    if (changes.length === before) return { node, changes };
  }
  return refuse("syntax", "the arguments are wrapped too many times over. Send one plain JSON object");
}

function contextFor({ tool, policy }: ArgumentCheck, validators: Validators): RuleContext {
  return { tool, policy, view: new SchemaView(validators), escapeStyles: new Set(), keptNulls: new Set() };
}

/** The faults of an invalid call, plus any dry-run field that an open schema would let the tool ignore. */
function faultsOf({ view, keptNulls }: RuleContext, node: JsonNode): Finding[] {
  // A kept null counts as a `value` problem, which is passed on to the tool. The tool may well accept the null,
  // although its schema does not say so.
  const findings = diagnose(view, node).map(
    (finding): Finding => (keptNulls.has(finding.path) ? { ...finding, kind: "value" } : finding),
  );
  const flagged = new Set(findings.filter(({ dryRun }) => dryRun).map(({ path }) => path));
  return [...findings, ...findWarnings(view, node.value).filter(({ dryRun, path }) => dryRun && !flagged.has(path))];
}

function checkWithSchema(call: ArgumentCheck, sent: unknown, validators: Validators): Outcome {
  const validate = validators.at("");
  const context = contextFor(call, validators);
  const { view, policy } = context;
  const checksMarkers = !policy.disabledRules.has("template-markers");
  const families = checksMarkers ? policy.markerFamilies : [];
  const passesAsSent = (): boolean => sent !== undefined && validate(sent);
  try {
    const rewrite = applyRules(readArguments(call.text, sent, context), context);
    if (validate(rewrite.node.value)) {
      const warnings = findWarnings(view, rewrite.node.value);
      return rewrite.changes.length > 0 ? repaired(call, rewrite, warnings) : valid(call, warnings);
    }
    // A call that is valid as sent but invalid after its repairs is left as sent, unless the repairs show that it was
    // valid only by accident: inside an envelope, or thanks to a tag that the schema does not ask for.
    const uncoversFault = ({ rule }: Change): boolean =>
      rule === "template-markers" ? findMarker(JSON.stringify(validators.schema), families) < 0 : rule === "envelope";
    if (passesAsSent() && !rewrite.changes.some(uncoversFault)) return valid(call, findWarnings(view, sent));
    return rejected(call, faultsOf(context, rewrite.node), rewrite);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A rule may refuse a call that needs no repair, for example over a duplicate key. Such a call passes.
    const hidesFault = (): boolean =>
      hasSuspectText(sent, families) || (checksMarkers && findSwallowed(sent, view).length > 0);
    return passesAsSent() && !hidesFault() ? valid(call, findWarnings(view, sent)) : rejected(call, error.findings);
  }
}

/**
 * Drops null fields and decodes stringified lists. These are applied only with `repairWithoutSchema`, because either
 * form may be just what the tool wants.
 */
function repairsWithoutSchema(root: JsonNode, { disabledRules }: Policy): Rewrite {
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

function checkWithoutSchema(call: ArgumentCheck, sent: unknown): Outcome {
  const { tool, text, policy } = call;
  const context = contextFor(call, ANYTHING);
  try {
    const { node, changes: unreadable } = readArguments(text, sent, context);
    const leaks = policy.disabledRules.has("template-markers") ? undefined : templateMarkers.apply(node, context);
    const unfixable = [...unreadable, ...(leaks?.changes ?? [])];
    if (unfixable.length > 0) return unchecked(call, suspectNote(tool, unfixable));

    if (!policy.disabledRules.has("path-line-break")) pathLineBreak.apply(node, context);

    const likely = repairsWithoutSchema(node, policy);
    const base: Rewrite = policy.repairWithoutSchema ? likely : { node, changes: [] };
    const links = policy.disabledRules.has("autolink") ? undefined : autolink.apply(base.node, context);
    const changes = [...base.changes, ...(links?.changes ?? [])];
    if (changes.length > 0) return repaired(call, { node: links?.node ?? base.node, changes });
    return unchecked(call, likely.changes.length > 0 ? suspectNote(tool, likely.changes) : undefined);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return unchecked(call, suspectNote(tool, error.findings));
  }
}

/**
 * Rejects the call as cut off, even if its JSON is whole. Its other faults and safe repairs are reported too, for use
 * if the model sends it again.
 */
function checkAtTokenLimit(call: ArgumentCheck): Outcome {
  const { text, validators } = call;
  const outcome = checkArguments({ ...call, cutOff: false });
  if (hasNoArguments(text)) {
    const takesNoFields = validators !== undefined && declaredAnywhere(validators.schema).size === 0;
    return takesNoFields && text.trim() !== "" ? outcome : rejected(call, [cutOff()]);
  }
  const { status, arguments: repairedText, repairs, problems = [] } = outcome;
  if (problems.some(({ kind }) => kind === "cut-off")) return outcome;
  const partial = status === "repaired" ? { arguments: repairedText, repairs } : outcome.partial;
  const stopped = rejected(call, [{ kind: "cut-off", path: "", detail: AT_TOKEN_LIMIT }]);
  return { ...stopped, problems: [{ kind: "cut-off", path: "" }, ...problems], ...(partial && { partial }) };
}

/** Checks one call's arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkArguments(call: ArgumentCheck): Outcome {
  const { text, validators, policy } = call;
  try {
    if (text.length > MAX_PAYLOAD_BYTES)
      throw new Uncheckable(`the arguments are larger than ${MAX_PAYLOAD_BYTES} bytes`);
    if (hasTooManyValues(text)) throw new Uncheckable(`the arguments hold ${TOO_MANY_VALUES}`);
    if (call.cutOff) return checkAtTokenLimit(call);
    const sent = tryParse(text);
    resetLimits();
    if (!validators) return checkWithoutSchema(call, sent);
    if (sent !== undefined && needsNoRules(sent, validators, policy)) return valid(call);
    return checkWithSchema(call, sent, validators);
  } catch (error) {
    const reason = error instanceof Uncheckable ? error.message : `the check failed with a ${(error as Error).name}`;
    const unusableSchema = error instanceof Uncheckable && error.cause === "schema";
    return {
      ...(unusableSchema ? checkArguments({ ...call, validators: undefined }) : unchecked(call)),
      reason,
    };
  }
}

// Builds the outcome of a check of a call's arguments, with its note.

interface Sent {
  tool: string;
  text: string;
}

const problemsOf = (findings: readonly Finding[]): Problem[] =>
  findings.map(({ detail: _detail, ...problem }) => problem);

function applied({ node, changes }: Rewrite): { arguments: string; repairs: Repair[] } {
  return { arguments: print(node), repairs: changes.map(({ rule, path }) => ({ rule, path })) };
}

export function unchecked({ text }: Sent, note?: Note): Outcome {
  return { status: "unchecked", arguments: text, repairs: [], ...(note && { note }) };
}

export function valid({ tool, text }: Sent, warnings: readonly Finding[] = []): Outcome {
  const outcome: Outcome = { status: "valid", arguments: text, repairs: [] };
  if (warnings.length === 0) return outcome;
  return { ...outcome, note: warningNote(tool, warnings), warnings: problemsOf(warnings) };
}

export function repaired({ tool }: Sent, rewrite: Rewrite, warnings: readonly Finding[] = []): Outcome {
  const result = applied(rewrite);
  const note = repairedNote(tool, rewrite.changes, warnings, result.arguments);
  return { status: "repaired", ...result, note, ...(warnings.length > 0 && { warnings: problemsOf(warnings) }) };
}

/** `rewrite` holds the safe repairs that were made, but were not enough. */
export function rejected({ tool, text }: Sent, findings: readonly Finding[], rewrite?: Rewrite): Outcome {
  const changes = rewrite?.changes ?? [];
  return {
    status: "rejected",
    arguments: text,
    repairs: [],
    note: rejectedNote(tool, findings, changes),
    problems: problemsOf(findings),
    ...(rewrite && changes.length > 0 && { partial: applied(rewrite) }),
  };
}

/** Adds repairs to an outcome that replace the strings at these pointers. Every other value keeps its exact text. */
export function withStrings(
  before: Outcome,
  tool: string,
  strings: readonly (readonly [pointer: string, text: string])[],
  changes: readonly Change[],
): Outcome {
  resetLimits();
  const byPointer = new Map(strings);
  const mapper: TextMapper = { value: (sent, _name, pointer) => byPointer.get(pointer) ?? sent };
  // Without a schema, a call can get here with a repeated key.
  const text = unlessThrown(() => print(mapText(parseStrict(before.arguments) as JsonNode, mapper)));
  if (text === undefined) return before;
  const earlier = before.repairs.map((repair) => ({ ...repair, detail: ruleNamed(repair.rule).lesson }));
  return {
    ...before,
    status: "repaired",
    arguments: text,
    repairs: [...before.repairs, ...changes.map(({ rule, path }) => ({ rule, path }))],
    note: repairedNote(tool, [...earlier, ...changes], [], text),
  };
}
