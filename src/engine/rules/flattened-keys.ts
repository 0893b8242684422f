// Turns keys such as `edits[0].oldText` into nested objects and lists.
import { getOrInsert } from "../../util/values.ts";
import { tick } from "../errors.ts";
import { arrayNode, childPointer, type JsonNode, type Member, objectNode } from "../json/tree.ts";
import { declares } from "../schema/subschema.ts";
import { type KnownKeys, knownKeysOf } from "../schema/unknown-keys.ts";
import type { ObjectRule } from "./rule.ts";

const FLATTENED = /^[^.[\]]+(?:\.[^.[\]]+|\[[^.[\]]+\])+$/;
const MAX_KEY_LENGTH = 200;

interface Leaf {
  steps: string[];
  value: JsonNode;
}

const stepsOf = (key: string): string[] => key.match(/[^.[\]]+/g) ?? [];

function byFirstStep(leaves: readonly Leaf[]): Map<string, Leaf[]> {
  const groups = new Map<string, Leaf[]>();
  for (const { steps, value } of leaves)
    getOrInsert(groups, steps[0] ?? "", () => []).push({ steps: steps.slice(1), value });
  return groups;
}

/** Builds the nested value, if all keys are declared, no index is skipped and no two leaves have the same place. */
function nest(leaves: readonly Leaf[], knownKeys: KnownKeys | undefined): JsonNode | undefined {
  tick();
  if (leaves.some(({ steps }) => steps.length === 0)) return leaves.length === 1 ? leaves[0]?.value : undefined;
  if (!knownKeys) return undefined;
  const groups = byFirstStep(leaves);
  const keys = [...groups.keys()];
  const isObject = keys.every((key) => knownKeys.declared.includes(key));
  if (!isObject && !knownKeys.takesList()) return undefined;
  const members: Member[] = [];
  for (const step of isObject ? keys : keys.keys()) {
    const group = groups.get(String(step));
    const value = group && nest(group, knownKeys.child(step));
    if (!value) return undefined;
    members.push([String(step), value]);
  }
  return isObject ? objectNode(members) : arrayNode(members.map(([, value]) => value));
}

export const flattenedKeys: ObjectRule = {
  name: "flattened-keys",
  cause: "came as flattened keys",
  lesson: "nest lists and objects, and put no path in a key",
  problem: "unknown",
  stage: "object",
  apply(node, { path, schemas, parts }, { view }) {
    const knownKeys = knownKeysOf(view, schemas);
    const isFlattened = (key: string): boolean =>
      key.length <= MAX_KEY_LENGTH && FLATTENED.test(key) && knownKeys.isUnknown(key);
    const flattened = node.members.filter(([key]) => isFlattened(key));
    const nested: Member[] = [];
    for (const [field, leaves] of byFirstStep(flattened.map(([key, value]) => ({ steps: stepsOf(key), value })))) {
      const value = declares(parts, field) && !Object.hasOwn(node.value, field) && nest(leaves, knownKeys.child(field));
      if (value) nested.push([field, value]);
    }
    if (nested.length === 0) return undefined;
    const fields = new Set(nested.map(([field]) => field));
    const others = node.members.filter(([key]) => !(isFlattened(key) && fields.has(stepsOf(key)[0] as string)));
    const detail = "sent as keys that spell out a path; the schema takes nested JSON";
    return {
      node: objectNode([...others, ...nested]),
      changes: nested.map(([field]) => ({ rule: "flattened-keys", path: childPointer(path, field), detail })),
    };
  },
};
