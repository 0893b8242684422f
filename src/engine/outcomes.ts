// Builds the outcome of a check of a call's arguments, with its note.
import { unlessThrown } from "../util/values.ts";
import { parseStrict } from "./json/parse.ts";
import { type JsonNode, mapText, print, type TextMapper } from "./json/tree.ts";
import { resetLimits } from "./limits.ts";
import { rejectedNote, repairedNote, warningNote } from "./messages.ts";
import { ruleNamed } from "./rules/index.ts";
import type { Rewrite } from "./rules/rule.ts";
import type { Change, Finding, Note, Outcome, Problem, Repair } from "./types.ts";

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
