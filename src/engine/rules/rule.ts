// The kinds of rule, and the helpers with which object rules drop and rename fields.
// A rule's `stage` says when it runs: `text` once, on arguments that are not JSON; then `before`, on the whole call;
// `object`, `value` and `enum` wherever the call departs from its schema; and last `after`. No rule guesses: it invents
// no value, closes no cut-off text, and does nothing where two different repairs would both be valid.
import type { EscapeStyle } from "../json/parse.ts";
import { childPointer, type JsonNode, type Member, type ObjectNode, objectNode } from "../json/tree.ts";
import type { Subschemas } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import type { Policy } from "../tools.ts";
import type { Change, ProblemKind, RuleName } from "../types.ts";

export interface RuleContext {
  tool: string;
  policy: Policy;
  view: SchemaView;
  /** The styles of escaping that were found in the call's stringified fields. More than one is refused. */
  escapeStyles: Set<EscapeStyle>;
  /** The paths of nulls that were not dropped, because they may be meant to clear a field. */
  keptNulls: Set<string>;
}

/** Where in the call a value stands, and what the schema says of it there. */
export interface Site {
  path: string;
  /** The field's name; for an item, its list's name. */
  name: string;
  role: "root" | "item" | "optional" | "field";
  schemas: Subschemas;
}

/** A value after its repairs, and the list of them. */
export interface Rewrite {
  node: JsonNode;
  changes: Change[];
}

interface ObjectRewrite extends Rewrite {
  node: ObjectNode;
}

/** A rule's name and the words for it in messages. */
export interface RuleInfo {
  name: RuleName;
  /** What was wrong, in words that follow a field's name. */
  cause: string;
  /** Used in place of a field's name, for a fault that is not in the arguments. */
  subject?: string;
  /** What the model should do next time. */
  lesson: string;
  /** The kind of problem to report where a host cannot apply the repair. */
  problem: ProblemKind;
  /** The rule edits a string's text. A command hook may not apply it, since the user's other hooks see the original. */
  editsText?: true;
}

/** Reads arguments that are not JSON. */
export interface TextRule extends RuleInfo {
  stage: "text";
  read(text: string, context: RuleContext): Rewrite | undefined;
}

/** Runs on the whole call, valid or not, `before` or `after` the object and value rules. */
export interface CallRule extends RuleInfo {
  stage: "before" | "after";
  apply(node: JsonNode, context: RuleContext): Rewrite | undefined;
}

/** Runs on each object. `parts` are the subschemas that apply to it, with one branch chosen from each union. */
export interface ObjectRule extends RuleInfo {
  stage: "object";
  apply(node: ObjectNode, site: Site & { parts: Subschemas }, context: RuleContext): ObjectRewrite | undefined;
}

/**
 * Offers coercions: the values that may have been meant by one that has the wrong type (stage `value`), or by a string
 * that is not in its enum (stage `enum`). One is taken only if no different one is valid too.
 */
export interface ValueRule extends RuleInfo {
  stage: "value" | "enum";
  coercions(node: JsonNode, site: Site, context: RuleContext): JsonNode[];
  /** The advice to give when the repaired value is too long to show. */
  advice: string;
}

export type Rule = TextRule | CallRule | ObjectRule | ValueRule;

/** Drops each member for which `reasonToDrop` gives a reason. */
export function dropMembers(
  rule: RuleName,
  node: ObjectNode,
  path: string,
  reasonToDrop: (key: string, value: unknown) => string | undefined,
): ObjectRewrite | undefined {
  const kept: Member[] = [];
  const changes: Change[] = [];
  for (const [key, child] of node.members) {
    const detail = reasonToDrop(key, child.value);
    if (detail === undefined) kept.push([key, child]);
    else changes.push({ rule, path: childPointer(path, key), detail });
  }
  return changes.length > 0 ? { node: objectNode(kept), changes } : undefined;
}

export interface Rename {
  /** The key as it was sent. */
  name: string;
  field: string;
}

/** Keeps only the renames whose sent name and field each occur in no other candidate. */
export function unambiguous(candidates: readonly Rename[]): Rename[] {
  const count = new Map<string, number>();
  const keysOf = ({ name, field }: Rename): string[] => [`from ${name}`, `to ${field}`];
  for (const key of candidates.flatMap(keysOf)) count.set(key, (count.get(key) ?? 0) + 1);
  return candidates.filter((rename) => keysOf(rename).every((key) => count.get(key) === 1));
}

export function renameMembers(
  rule: RuleName,
  node: ObjectNode,
  path: string,
  renames: readonly Rename[],
): ObjectRewrite | undefined {
  if (renames.length === 0) return undefined;
  const fields = new Map(renames.map(({ name, field }) => [name, field]));
  return {
    node: objectNode(node.members.map(([key, value]) => [fields.get(key) ?? key, value])),
    changes: renames.map(({ name, field }) => ({
      rule,
      path: childPointer(path, field),
      detail: `sent as ${JSON.stringify(name)}; the schema calls it "${field}"`,
    })),
  };
}
