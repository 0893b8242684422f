// Checks one call's arguments. A valid call with nothing suspect in it passes at once. Otherwise the text is read into
// a tree, the rules are applied to it (rules/apply.ts), and the result is validated again.
import { hasTooManyValues, TOO_MANY_VALUES } from "../util/json-source.ts";
import { isRecord, tryParse, unlessThrown } from "../util/values.ts";
import {
  CUT_OFF,
  checkDepth,
  MAX_PAYLOAD_BYTES,
  Refusal,
  tick,
  Uncheckable,
  unlessRefused,
  withinLimits,
} from "./errors.ts";
import type { FamilyName } from "./families/family.ts";
import { endsInClosers, findMarker, hasStrayThinkCloser, leaksIntoContent } from "./families/markers.ts";
import { parseStrict } from "./json/parse.ts";
import { arrayNode, childPointer, type JsonNode, type Member, mapText, objectNode, print } from "./json/tree.ts";
import { asksForDryRun, isContent, isPath } from "./names.ts";
import { rejectedNote, repairedNote, suspectNote, warningNote } from "./notes/calls.ts";
import { applyRules, fitsSchemaExactly, readArguments, unchanged } from "./rules/apply.ts";
import { autolink, withoutAutolinks } from "./rules/autolink.ts";
import { mayBeEnvelope } from "./rules/envelope.ts";
import { ruleNamed } from "./rules/index.ts";
import { isBrokenPath, pathLineBreak } from "./rules/path-line-break.ts";
import type { CallRule, Rewrite, RuleContext } from "./rules/rule.ts";
import { findSwallowed, templateMarkers } from "./rules/template-markers.ts";
import { diagnose, findWarnings } from "./schema/diagnose.ts";
import { declaresAnyField } from "./schema/subschema.ts";
import { SchemaView } from "./schema/view.ts";
import { ANYTHING, type Policy, type Validators } from "./tools.ts";
import type { Call, Change, Finding, Note, Outcome, Problem, Repair } from "./types.ts";
import { hasNoArguments } from "./types.ts";

const AT_TOKEN_LIMIT = "the reply hit the token limit in this call, so its last value may be unfinished";

/** Checks one call's arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkArguments(call: Call, policy: Policy, validators: Validators | undefined): Outcome {
  const { tool, arguments: text } = call;
  try {
    if (text.length > MAX_PAYLOAD_BYTES)
      throw new Uncheckable(`the arguments are larger than ${MAX_PAYLOAD_BYTES} bytes`);
    if (hasTooManyValues(text)) throw new Uncheckable(`the arguments hold ${TOO_MANY_VALUES}`);
    if (call.cutOff) return checkAtTokenLimit(call, policy, validators);
    const sent = tryParse(text);
    const view = new SchemaView(validators ?? ANYTHING);
    const context: RuleContext = { tool, policy, view, escapeStyles: new Set(), keptNulls: new Set() };
    return withinLimits(() => (validators ? checkWithSchema : checkWithoutSchema)(call, sent, context));
  } catch (error) {
    const reason = error instanceof Uncheckable ? error.message : `the check failed with a ${(error as Error).name}`;
    const isSchemaUnusable = error instanceof Uncheckable && error.cause === "schema";
    return { ...(isSchemaUnusable ? checkArguments(call, policy, undefined) : unchecked(call)), reason };
  }
}

/**
 * The fast path for most calls: whether the arguments pass their schema, and have none of the faults that a schema lets
 * through. `false` only means that the rules have to decide.
 */
function needsNoRules(sent: unknown, context: RuleContext): boolean {
  const { view, policy } = context;
  try {
    if (mayBeEnvelope(sent) || hasSuspectText(sent, policy.markerFamilies)) return false;
    return fitsSchemaExactly(sent, context) && findSwallowed(sent, view).length === 0;
  } catch {
    return false;
  }
}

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

/** `sent` is the parsed arguments, or `undefined` if they are not JSON. */
function checkWithSchema(call: Call, sent: unknown, context: RuleContext): Outcome {
  if (sent !== undefined && needsNoRules(sent, context)) return valid(call);
  const { view, policy } = context;
  const validate = view.validators.at("");
  const checksMarkers = !policy.disabledRules.has("template-markers");
  const families = checksMarkers ? policy.markerFamilies : [];
  const passesAsSent = (): boolean => sent !== undefined && validate(sent);
  try {
    const rewrite = applyRules(readArguments(call.arguments, sent, context), context);
    if (validate(rewrite.node.value)) {
      const warnings = findWarnings(view, rewrite.node.value);
      return rewrite.changes.length > 0 ? repaired(call, rewrite, warnings) : valid(call, warnings);
    }
    // A call that is valid as sent but invalid after its repairs is left as sent, unless the repairs show that it was
    // valid only by accident: inside an envelope, or thanks to a tag that the schema does not ask for.
    const schemaHasMarker = (): boolean => findMarker(JSON.stringify(view.validators.schema), families) >= 0;
    const uncoversFault = ({ rule }: Change): boolean =>
      rule === "envelope" || (rule === "template-markers" && !schemaHasMarker());
    if (passesAsSent() && !rewrite.changes.some(uncoversFault)) return valid(call, findWarnings(view, sent));
    return rejected(call, diagnose(view, rewrite.node, context.keptNulls), rewrite);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A rule may refuse a call that needs no repair, for example over a duplicate key. Such a call passes.
    const hidesFault = (): boolean =>
      hasSuspectText(sent, families) || (checksMarkers && findSwallowed(sent, view).length > 0);
    return passesAsSent() && !hidesFault() ? valid(call, findWarnings(view, sent)) : rejected(call, error.findings);
  }
}

/** By default only autolinks are repaired here. Anything else may be what the tool wants, so it is only noted. */
function checkWithoutSchema(call: Call, sent: unknown, context: RuleContext): Outcome {
  const { policy } = context;
  const apply = (rule: CallRule, node: JsonNode): Rewrite =>
    (!policy.disabledRules.has(rule.name) && rule.apply(node, context)) || unchanged(node);
  try {
    const { node, changes: syntaxFaults } = readArguments(call.arguments, sent, context);
    const faults = [...syntaxFaults, ...apply(templateMarkers, node).changes];
    if (faults.length > 0) return unchecked(call, suspectNote(call.tool, faults));
    // This rule changes nothing, but throws a refusal.
    apply(pathLineBreak, node);

    const likely = likelyRepairs(node, policy);
    const base = policy.repairWithoutSchema ? likely : unchanged(node);
    const unlinked = apply(autolink, base.node);
    const changes = [...base.changes, ...unlinked.changes];
    if (changes.length > 0) return repaired(call, { node: unlinked.node, changes });
    return unchecked(call, likely.changes.length > 0 ? suspectNote(call.tool, likely.changes) : undefined);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return unchecked(call, suspectNote(call.tool, error.findings));
  }
}

/** The two repairs that are usually right even with no schema: dropping null fields and decoding stringified lists. */
function likelyRepairs(root: JsonNode, { disabledRules }: Policy): Rewrite {
  const changes: Change[] = [];
  const visitMember = ([key, child]: Member, parent: string): Member[] => {
    const path = childPointer(parent, key);
    const { value } = child;
    if (value === null && !asksForDryRun(key) && !disabledRules.has("optional-null")) {
      changes.push({ rule: "optional-null", path, detail: "sent null; an unused optional field is left out" });
      return [];
    }
    const rule = "stringified-collection";
    const mayBeList = typeof value === "string" && value.startsWith("[") && !isContent(key, value);
    const list = mayBeList && !disabledRules.has(rule) ? unlessRefused(() => parseStrict(value)) : undefined;
    if (list) changes.push({ rule, path, detail: "sent a string that holds a JSON list; a list is sent unquoted" });
    return [[key, visit(list ?? child, path)]];
  };
  const visit = (node: JsonNode, path: string): JsonNode => {
    tick();
    if (node.kind === "array") return arrayNode(node.items.map((item, at) => visit(item, childPointer(path, at))));
    return node.kind === "object" ? objectNode(node.members.flatMap((member) => visitMember(member, path))) : node;
  };
  return { node: visit(root, ""), changes };
}

/**
 * Rejects the call as cut off, even if its JSON is whole. Its other faults and safe repairs are reported too, for use
 * if the model sends it again. Only `{}` for a tool that has no fields passes.
 */
function checkAtTokenLimit(call: Call, policy: Policy, validators: Validators | undefined): Outcome {
  const outcome = checkArguments({ ...call, cutOff: false }, policy, validators);
  const cutOff = (detail: string): Outcome => rejected(call, [{ kind: "cut-off", path: "", detail }]);
  if (hasNoArguments(call.arguments)) {
    const takesNoFields = validators !== undefined && !declaresAnyField(validators.schema);
    return takesNoFields && call.arguments.trim() !== "" ? outcome : cutOff(CUT_OFF);
  }
  const { status, arguments: repairedText, repairs, problems = [] } = outcome;
  if (problems.some(({ kind }) => kind === "cut-off")) return outcome;
  const partial = status === "repaired" ? { arguments: repairedText, repairs } : outcome.partial;
  const allProblems: Problem[] = [{ kind: "cut-off", path: "" }, ...problems];
  return { ...cutOff(AT_TOKEN_LIMIT), problems: allProblems, ...(partial && { partial }) };
}

const repairsOf = (changes: readonly Change[]): Repair[] => changes.map(({ rule, path }) => ({ rule, path }));
const problemsOf = (findings: readonly Finding[]): Problem[] => findings.map(({ detail: _, ...problem }) => problem);

export function unchecked(call: Call, note?: Note): Outcome {
  return { status: "unchecked", arguments: call.arguments, repairs: [], ...(note && { note }) };
}

function valid(call: Call, warnings: readonly Finding[] = []): Outcome {
  const outcome: Outcome = { status: "valid", arguments: call.arguments, repairs: [] };
  if (warnings.length === 0) return outcome;
  return { ...outcome, note: warningNote(call.tool, warnings), warnings: problemsOf(warnings) };
}

function repaired({ tool }: Call, { node, changes }: Rewrite, warnings: readonly Finding[] = []): Outcome {
  const text = print(node);
  const note = repairedNote(tool, changes, warnings, text);
  const outcome: Outcome = { status: "repaired", arguments: text, repairs: repairsOf(changes), note };
  return warnings.length > 0 ? { ...outcome, warnings: problemsOf(warnings) } : outcome;
}

/** `rewrite` holds the safe repairs that were made, but were not enough. */
function rejected({ tool, arguments: text }: Call, findings: readonly Finding[], rewrite?: Rewrite): Outcome {
  const note = rejectedNote(tool, findings, rewrite?.changes ?? []);
  const outcome: Outcome = { status: "rejected", arguments: text, repairs: [], note, problems: problemsOf(findings) };
  if (!rewrite?.changes.length) return outcome;
  return { ...outcome, partial: { arguments: print(rewrite.node), repairs: repairsOf(rewrite.changes) } };
}

/** Adds repairs to an outcome that replace the strings at these pointers. Every other value keeps its exact text. */
export function withStrings(
  before: Outcome,
  tool: string,
  strings: readonly (readonly [pointer: string, text: string])[],
  changes: readonly Change[],
): Outcome {
  const byPointer = new Map(strings);
  const value = (sent: string, _name: string, pointer: string): string => byPointer.get(pointer) ?? sent;
  const replaced = (): string => print(mapText(parseStrict(before.arguments) as JsonNode, { value }));
  // Without a schema, a call can get here with a repeated key.
  const text = unlessThrown(() => withinLimits(replaced));
  if (text === undefined) return before;
  const earlier = before.repairs.map((repair) => ({ ...repair, detail: ruleNamed(repair.rule).lesson }));
  return {
    ...before,
    status: "repaired",
    arguments: text,
    repairs: [...before.repairs, ...repairsOf(changes)],
    note: repairedNote(tool, [...earlier, ...changes], [], text),
  };
}
