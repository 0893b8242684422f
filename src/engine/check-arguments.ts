import { tryParse } from "../util/values.ts";
import { diagnose } from "./diagnose.ts";
import { parseStrict } from "./json/parse.ts";
import { type JsonNode, print } from "./json/tree.ts";
import { Declined, MAX_PAYLOAD_BYTES, startClock } from "./limits.ts";
import { findMarker } from "./markers.ts";
import { Mender } from "./mend.ts";
import { rejectedMessage, repairedMessage, suspectMessage, unknownToolMessage } from "./messages.ts";
import { nearMiss } from "./near-miss.ts";
import { cutOff, Refusal, refuse } from "./refusal.ts";
import { autolink } from "./rules/autolink.ts";
import { rulesAt } from "./rules/index.ts";
import type { Edit, RuleContext } from "./rules/rule.ts";
import { describeLeak, templateMarkers } from "./rules/template-markers.ts";
import { declaredAnywhere } from "./schema/subschemas.ts";
import { ANYTHING, type Validators } from "./schema/validators.ts";
import { SchemaView } from "./schema/view.ts";
import { isPlainlyValid, isSuspect } from "./screen.ts";
import type { Finding, Outcome, Policy, RuleName } from "./types.ts";
import { usualRepairs } from "./without-schema.ts";

export interface Call {
  tool: string;
  text: string;
  policy: Policy;
  validators?: Validators | undefined;
  /** The session's tools, for a "did you mean" when this is none of them. */
  knownTools?: readonly string[] | undefined;
  /** Whether the reply that holds the call hit the token limit. */
  cutOff?: boolean | undefined;
}

/** One repair can uncover another, such as an envelope whose keys carried tags. */
const MAX_PASSES = 4;

function asSent(status: "valid" | "unchecked", text: string, message?: string): Outcome {
  return { status, arguments: text, repairs: [], ...(message !== undefined && { message }) };
}

function repaired(tool: string, { node, changes }: Edit): Outcome {
  const text = print(node);
  const repairs = changes.map(({ rule, path }) => ({ rule, path }));
  return { status: "repaired", arguments: text, repairs, message: repairedMessage(tool, changes, text) };
}

function rejected({ tool, text }: Call, findings: Finding[], edit?: Edit): Outcome {
  const changes = edit?.changes ?? [];
  const problems = findings.map(({ detail: _detail, ...problem }) => problem);
  return {
    status: "rejected",
    arguments: text,
    repairs: [],
    message: rejectedMessage(tool, findings, changes),
    problems,
    ...(edit &&
      changes.length > 0 && {
        partial: { arguments: print(edit.node), repairs: changes.map(({ rule, path }) => ({ rule, path })) },
      }),
  };
}

function read(text: string, context: RuleContext): Edit {
  const node = parseStrict(text);
  if (node) return { node, changes: [] };
  const { markerFamilies, disabledRules } = context.policy;
  try {
    for (const rule of rulesAt("text", context.policy)) {
      const edit = rule.read(text, context);
      if (edit) return edit;
    }
    return refuse("syntax", "the text is not valid JSON");
  } catch (error) {
    const leaked = !disabledRules.has("template-markers") && findMarker(text, markerFamilies) >= 0;
    if (!(error instanceof Refusal) || !leaked || error.findings[0]?.kind === "marker") throw error;
    throw new Refusal([...error.findings, { kind: "marker", path: "", detail: describeLeak(text, markerFamilies) }]);
  }
}

function applyRules(start: Edit, context: RuleContext): Edit {
  const { view, policy } = context;
  const mend = (node: JsonNode): Edit | undefined =>
    view.validators.at("")(node.value)
      ? undefined
      : new Mender(context).mend(node, { path: "", name: "", role: "root", places: view.root });
  const steps = [...rulesAt("before", policy), { apply: mend }, ...rulesAt("after", policy)];
  let { node, changes } = start;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const before = changes.length;
    for (const step of steps) {
      const edit = step.apply(node, context);
      if (edit) [node, changes] = [edit.node, changes.concat(edit.changes)];
    }
    if (changes.length === before) return { node, changes };
  }
  return refuse("syntax", "the arguments are wrapped too many times over. Send one plain JSON object");
}

function judgeWithSchema(call: Call, validators: Validators): Outcome {
  const validate = validators.at("");
  const context: RuleContext = { tool: call.tool, policy: call.policy, view: new SchemaView(validators) };
  const families = call.policy.disabledRules.has("template-markers") ? [] : call.policy.markerFamilies;
  const sent = tryParse(call.text);
  const passesAsSent = (): boolean => sent !== undefined && validate(sent);
  try {
    const edit = applyRules(read(call.text, context), context);
    if (validate(edit.node.value))
      return edit.changes.length > 0 ? repaired(call.tool, edit) : asSent("valid", call.text);
    // The schema itself asks for the text that looked like a fault, as an enum can.
    const isAskedFor = (rule: RuleName): boolean =>
      rule === "template-markers" ? findMarker(JSON.stringify(validators.schema), families) >= 0 : rule !== "envelope";
    const rules = new Set(edit.changes.map(({ rule }) => rule));
    if (passesAsSent() && [...rules].every(isAskedFor)) return asSent("valid", call.text);
    return rejected(call, diagnose(context.view, edit.node), edit);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A duplicate key stands in the way of a repair, but is no fault in a call that needs none.
    if (passesAsSent() && !isSuspect(sent, families)) return asSent("valid", call.text);
    return rejected(call, error.findings);
  }
}

function judgeWithoutSchema({ tool, text, policy, knownTools = [] }: Call): Outcome {
  const near = knownTools.includes(tool) ? undefined : nearMiss(tool, knownTools);
  if (near !== undefined) return asSent("unchecked", text, unknownToolMessage(tool, near));
  const context: RuleContext = { tool, policy, view: new SchemaView(ANYTHING) };
  try {
    const { node, changes: unreadable } = read(text, context);
    const leaks = policy.disabledRules.has("template-markers") ? undefined : templateMarkers.apply(node, context);
    const unfixable = [...unreadable, ...(leaks?.changes ?? [])];
    if (unfixable.length > 0) return asSent("unchecked", text, suspectMessage(tool, unfixable));

    const usual = usualRepairs(node, policy);
    const base: Edit = policy.repairWithoutSchema ? usual : { node, changes: [] };
    const links = policy.disabledRules.has("autolink") ? undefined : autolink.apply(base.node, context);
    const changes = [...base.changes, ...(links?.changes ?? [])];
    if (changes.length > 0) return repaired(tool, { node: links?.node ?? base.node, changes });
    return asSent("unchecked", text, usual.changes.length > 0 ? suspectMessage(tool, usual.changes) : undefined);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return asSent("unchecked", text, suspectMessage(tool, error.findings));
  }
}

/** Some providers put `{}` in place of the arguments that the token limit cut off. */
function mayBeCutToNothing(text: string, validators: Validators | undefined): boolean {
  if (!/^\s*\{\s*\}\s*$/.test(text)) return text.trim() === "";
  return !validators || declaredAnywhere(validators.schema).size > 0;
}

/** Checks one call's arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkArguments(call: Call): Outcome {
  const { text, validators, policy } = call;
  try {
    if (text.length > MAX_PAYLOAD_BYTES) throw new Declined(`the arguments are larger than ${MAX_PAYLOAD_BYTES} bytes`);
    if (call.cutOff && mayBeCutToNothing(text, validators)) return rejected(call, [cutOff()]);
    if (!validators) {
      startClock();
      return judgeWithoutSchema(call);
    }
    const value = tryParse(text);
    if (value === undefined) startClock();
    else if (isPlainlyValid(value, validators, policy)) return asSent("valid", text);
    return judgeWithSchema(call, validators);
  } catch (error) {
    const reason = error instanceof Declined ? error.message : `the check failed with a ${(error as Error).name}`;
    const unusableSchema = error instanceof Declined && error.cause === "schema";
    return {
      ...(unusableSchema ? checkArguments({ ...call, validators: undefined }) : asSent("unchecked", text)),
      reason,
    };
  }
}
