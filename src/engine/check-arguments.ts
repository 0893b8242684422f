import { hasTooManyValues, TOO_MANY_VALUES } from "../util/json-size.ts";
import { tryParse } from "../util/values.ts";
import { hasNoArguments } from "./cut-off.ts";
import { diagnose, findWarnings } from "./diagnose.ts";
import { buildTree, tokenize } from "./json/parse.ts";
import type { JsonNode } from "./json/tree.ts";
import { Declined, MAX_PAYLOAD_BYTES, resetLimits } from "./limits.ts";
import { findMarker } from "./markers.ts";
import { suspectMessage } from "./messages.ts";
import { rejected, repaired, unchecked, valid } from "./outcomes.ts";
import { cutOff, Refusal, refuse } from "./refusal.ts";
import { autolink } from "./rules/autolink.ts";
import { rulesAt } from "./rules/index.ts";
import { pathLineBreak } from "./rules/path-line-break.ts";
import type { Rewrite, RuleContext } from "./rules/rule.ts";
import { describeLeak, findSwallowed, templateMarkers } from "./rules/template-markers.ts";
import { declaredAnywhere } from "./schema/subschema.ts";
import { ANYTHING, type Validators } from "./schema/validators.ts";
import { SchemaView } from "./schema/view.ts";
import { SchemaRepairer } from "./schema-repairer.ts";
import { hasDoubtfulField, isPlainlyValid, isSuspect } from "./screen.ts";
import type { Change, Finding, Outcome, Policy } from "./types.ts";
import { usualRepairs } from "./without-schema.ts";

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

/** `sent` is the value of `text`, if that is JSON. */
function read(text: string, sent: unknown, context: RuleContext): Rewrite {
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
    view.validators.at("")(node.value) && !hasDoubtfulField(node.value, view, policy)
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

/** What stands in an invalid call's way, with any dry run that an open schema would let the tool ignore. */
function faultsOf({ view, keptNulls }: RuleContext, node: JsonNode): Finding[] {
  // A `value` problem goes to the tool, which may well take the null although its schema does not say so.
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
    const rewrite = applyRules(read(call.text, sent, context), context);
    if (validate(rewrite.node.value)) {
      const warnings = findWarnings(view, rewrite.node.value);
      return rewrite.changes.length > 0 ? repaired(call, rewrite, warnings) : valid(call, warnings);
    }
    // A call that passes as sent and fails after its repairs is left as sent, unless they showed that it passed only
    // by accident: inside an envelope, or thanks to a tag that the schema does not ask for.
    const uncoversFault = ({ rule }: Change): boolean =>
      rule === "template-markers" ? findMarker(JSON.stringify(validators.schema), families) < 0 : rule === "envelope";
    if (passesAsSent() && !rewrite.changes.some(uncoversFault)) return valid(call, findWarnings(view, sent));
    return rejected(call, faultsOf(context, rewrite.node), rewrite);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A duplicate key stands in the way of a repair, but is no fault in a call that needs none.
    const hidesFault = (): boolean =>
      isSuspect(sent, families) || (checksMarkers && findSwallowed(sent, view).length > 0);
    return passesAsSent() && !hidesFault() ? valid(call, findWarnings(view, sent)) : rejected(call, error.findings);
  }
}

function checkWithoutSchema(call: ArgumentCheck, sent: unknown): Outcome {
  const { tool, text, policy } = call;
  const context = contextFor(call, ANYTHING);
  try {
    const { node, changes: unreadable } = read(text, sent, context);
    const leaks = policy.disabledRules.has("template-markers") ? undefined : templateMarkers.apply(node, context);
    const unfixable = [...unreadable, ...(leaks?.changes ?? [])];
    if (unfixable.length > 0) return unchecked(call, suspectMessage(tool, unfixable));

    if (!policy.disabledRules.has("path-line-break")) pathLineBreak.apply(node, context);

    const usual = usualRepairs(node, policy);
    const base: Rewrite = policy.repairWithoutSchema ? usual : { node, changes: [] };
    const links = policy.disabledRules.has("autolink") ? undefined : autolink.apply(base.node, context);
    const changes = [...base.changes, ...(links?.changes ?? [])];
    if (changes.length > 0) return repaired(call, { node: links?.node ?? base.node, changes });
    return unchecked(call, usual.changes.length > 0 ? suspectMessage(tool, usual.changes) : undefined);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return unchecked(call, suspectMessage(tool, error.findings));
  }
}

/** The call is cut off whatever its text. Its other faults and safe repairs count if the model sends it again. */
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
    if (text.length > MAX_PAYLOAD_BYTES) throw new Declined(`the arguments are larger than ${MAX_PAYLOAD_BYTES} bytes`);
    if (hasTooManyValues(text)) throw new Declined(`the arguments hold ${TOO_MANY_VALUES}`);
    if (call.cutOff) return checkAtTokenLimit(call);
    const sent = tryParse(text);
    resetLimits();
    if (!validators) return checkWithoutSchema(call, sent);
    if (sent !== undefined && isPlainlyValid(sent, validators, policy)) return valid(call);
    return checkWithSchema(call, sent, validators);
  } catch (error) {
    const reason = error instanceof Declined ? error.message : `the check failed with a ${(error as Error).name}`;
    const unusableSchema = error instanceof Declined && error.cause === "schema";
    return {
      ...(unusableSchema ? checkArguments({ ...call, validators: undefined }) : unchecked(call)),
      reason,
    };
  }
}
