import { checkArguments } from "./check-arguments.ts";
import { barePatchNote, isArgumentFault, notKnownNote, notOfferedNote, renamedNote } from "./notes/calls.ts";
import { barePatchOf } from "./rules/free-form.ts";
import { suggestTools, toolsNamedBy } from "./rules/tool-name.ts";
import { ANYTHING, type ToolRegistry } from "./tools.ts";
import type { Call, Outcome, Repair } from "./types.ts";

/** Claude Code runs an MCP tool that it has deferred, though no list shows it. */
const MAY_BE_UNLISTED = /^mcp__[\w-]+$/;

function checkAsNamed(call: Call, registry: ToolRegistry): Outcome {
  const { tool, arguments: text, cutOff } = call;
  const unchecked: Outcome = { status: "unchecked", arguments: text, repairs: [] };
  if (registry.isIgnored(tool)) return unchecked;
  if (registry.isFreeForm?.(tool)) {
    const patch = registry.policyOf(tool).disabledRules.has("free-form") ? undefined : barePatchOf(call);
    if (patch === undefined) return unchecked;
    return {
      status: "repaired",
      arguments: patch,
      repairs: [{ rule: "free-form", path: "" }],
      note: barePatchNote(tool),
    };
  }
  return checkArguments({
    tool,
    text,
    cutOff,
    validators: registry.validatorsOf(tool),
    policy: registry.policyOf(tool),
  });
}

function withRename(outcome: Outcome, tool: string): Outcome {
  const rename: Repair = { rule: "tool-name", path: "" };
  const named = { ...outcome, tool, note: renamedNote(tool, outcome.note) };
  if (outcome.status !== "rejected") return { ...named, status: "repaired", repairs: [rename, ...outcome.repairs] };
  const partial = outcome.partial ?? outcome;
  return { ...named, partial: { arguments: partial.arguments, repairs: [rename, ...partial.repairs] } };
}

function notOffered(
  { tool, arguments: text, cutOff }: Call,
  offered: readonly string[],
  registry: ToolRegistry,
): Outcome {
  const { problems = [] } = checkArguments({
    tool,
    text,
    cutOff,
    validators: ANYTHING,
    policy: registry.policyOf(tool),
  });
  const fault = problems.map(({ kind }) => kind).find(isArgumentFault);
  return {
    status: "rejected",
    arguments: text,
    repairs: [],
    note: notOfferedNote(tool, suggestTools(tool, offered, registry), fault),
    problems: [{ kind: "tool", path: "" }, ...(fault ? [{ kind: fault, path: "" }] : [])],
  };
}

/** For a host that does not list all its tools. The name is never changed or refused, but may get a suggestion. */
function checkAmongKnown(call: Call, registry: ToolRegistry): Outcome {
  const { tool } = call;
  const { known = [] } = registry;
  const mayExist =
    known.length === 0 || known.includes(tool) || MAY_BE_UNLISTED.test(tool) || registry.validatorsOf(tool);
  const suggestions = mayExist ? [] : suggestTools(tool, known, registry);
  if (suggestions.length === 0) return checkAsNamed(call, registry);
  return { status: "unchecked", arguments: call.arguments, repairs: [], note: notKnownNote(tool, suggestions) };
}

/** Checks one call's name and arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkCall(call: Call, registry: ToolRegistry): Outcome {
  const { tool: sent } = call;
  const { offered } = registry;
  const isIgnored = registry.isIgnored(sent);
  if (!offered) return isIgnored ? checkAsNamed(call, registry) : checkAmongKnown(call, registry);
  if (isIgnored || offered.includes(sent)) return { ...checkAsNamed(call, registry), tool: sent };

  const mayRename = !registry.policyOf(sent).disabledRules.has("tool-name");
  const [tool, another] = mayRename ? toolsNamedBy(sent, offered, registry) : [];
  if (tool === undefined || another !== undefined) return notOffered(call, offered, registry);
  return withRename(checkAsNamed({ ...call, tool }, registry), tool);
}
