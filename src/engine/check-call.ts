// Where the engine starts on a call: it finds the tool that the call names, and then has the arguments checked.
import { checkArguments, unchecked } from "./check-arguments.ts";
import { barePatchNote, notKnownNote, notOfferedNote, renamedNote } from "./notes/calls.ts";
import { barePatchOf } from "./rules/free-form.ts";
import { suggestTools, toolsNamedBy } from "./rules/tool-name.ts";
import { ANYTHING, type ToolRegistry } from "./tools.ts";
import type { Call, Outcome, Repair } from "./types.ts";

/** Claude Code runs an MCP tool that it has deferred, though no list shows it. */
const MAY_BE_UNLISTED = /^mcp__[\w-]+$/;

/** Checks one call's name and arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkCall(call: Call, registry: ToolRegistry): Outcome {
  const { tool: sent } = call;
  const { offered } = registry;
  if (!offered) return checkAmongKnown(call, registry);
  if (registry.isIgnored(sent) || offered.includes(sent)) return { ...checkAsNamed(call, registry), tool: sent };

  const mayRename = !registry.policyOf(sent).disabledRules.has("tool-name");
  const [tool, another] = mayRename ? toolsNamedBy(sent, offered, registry) : [];
  if (tool === undefined || another !== undefined) return rejectName(call, offered, registry);
  return withRename(checkAsNamed({ ...call, tool }, registry), tool);
}

function checkAsNamed(call: Call, registry: ToolRegistry): Outcome {
  const { tool } = call;
  if (registry.isIgnored(tool)) return unchecked(call);
  const policy = registry.policyOf(tool);
  if (!registry.isFreeForm?.(tool)) return checkArguments(call, policy, registry.validatorsOf(tool));
  const patch = policy.disabledRules.has("free-form") ? undefined : barePatchOf(call);
  if (patch === undefined) return unchecked(call);
  const repairs: Repair[] = [{ rule: "free-form", path: "" }];
  return { status: "repaired", arguments: patch, repairs, note: barePatchNote(tool) };
}

/** For a host that does not list all its tools. The name is never changed or refused, but may get a suggestion. */
function checkAmongKnown(call: Call, registry: ToolRegistry): Outcome {
  const { tool } = call;
  const { known = [] } = registry;
  const needsNoSuggestion =
    known.length === 0 || known.includes(tool) || MAY_BE_UNLISTED.test(tool) || registry.isIgnored(tool);
  const suggestions = needsNoSuggestion || registry.validatorsOf(tool) ? [] : suggestTools(tool, known, registry);
  return suggestions.length > 0 ? unchecked(call, notKnownNote(tool, suggestions)) : checkAsNamed(call, registry);
}

/** Unreadable arguments are reported along with the name, so that one retry can correct both. */
function rejectName(call: Call, offered: readonly string[], registry: ToolRegistry): Outcome {
  const { problems = [] } = checkArguments(call, registry.policyOf(call.tool), ANYTHING);
  const fault = problems.map(({ kind }) => kind).find((kind) => kind === "cut-off" || kind === "syntax");
  return {
    status: "rejected",
    arguments: call.arguments,
    repairs: [],
    note: notOfferedNote(call.tool, suggestTools(call.tool, offered, registry), fault),
    problems: [{ kind: "tool", path: "" }, ...(fault ? [{ kind: fault, path: "" }] : [])],
  };
}

function withRename(outcome: Outcome, tool: string): Outcome {
  const rename: Repair = { rule: "tool-name", path: "" };
  const named = { ...outcome, tool, note: renamedNote(tool, outcome.note) };
  if (outcome.status !== "rejected") return { ...named, status: "repaired", repairs: [rename, ...outcome.repairs] };
  const partial = outcome.partial ?? outcome;
  return { ...named, partial: { arguments: partial.arguments, repairs: [rename, ...partial.repairs] } };
}
