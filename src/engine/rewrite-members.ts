import { childPointer } from "./json/pointer.ts";
import { type Member, type ObjectNode, objectNode } from "./json/tree.ts";
import type { ObjectRewrite } from "./rules/rule.ts";
import type { RuleName } from "./types.ts";

/** Drops each member for which `reasonToDrop` has words. */
export function dropMembers(
  rule: RuleName,
  node: ObjectNode,
  path: string,
  reasonToDrop: (key: string, value: unknown) => string | undefined,
): ObjectRewrite | undefined {
  const kept: Member[] = [];
  const changes: ObjectRewrite["changes"] = [];
  for (const [key, child] of node.members) {
    const detail = reasonToDrop(key, child.value);
    if (detail === undefined) kept.push([key, child]);
    else changes.push({ rule, path: childPointer(path, key), detail });
  }
  return changes.length > 0 ? { node: objectNode(kept), changes } : undefined;
}

export interface Rename {
  name: string;
  field: string;
}

/** The renames of which neither the sent name nor the field has a rival. */
export function unrivalled(candidates: readonly Rename[]): Rename[] {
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
