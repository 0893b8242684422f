// Builds the outcome of a check of a call's arguments, with its note.
import { print } from "./json/tree.ts";
import { rejectedNote, repairedNote, warningNote } from "./messages.ts";
import type { Rewrite } from "./rules/rule.ts";
import type { Finding, Note, Outcome, Problem, Repair } from "./types.ts";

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
