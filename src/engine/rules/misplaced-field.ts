// Moves a missing field out of a list's items, if all have it with the same value, as in `{"edits": [{"path": ...}]}`.
import { tick } from "../errors.ts";
import type { JsonNode, Member, ObjectNode } from "../json/tree.ts";
import { arrayNode, childPointer, objectNode, print } from "../json/tree.ts";
import { isContent, wordsOf } from "../names.ts";
import { type KnownKeys, knownKeysOf } from "../schema/unknown-keys.ts";
import type { Change } from "../types.ts";
import type { ObjectRule } from "./rule.ts";

/** In a list of one, these names may describe the item itself: the `name` in a playlist's only track is the track's. */
const DESCRIBES_AN_ITEM = /^(?:id|key|name|title|label|description|summary|type|kind|status|value)$/;

function fieldOf(item: JsonNode, field: string): JsonNode | undefined {
  tick();
  return item.kind === "object" ? item.members.find(([key]) => key === field)?.[1] : undefined;
}

/** Numbers are compared as written, because two large ones may be rounded to the same value. */
const textOf = (node: JsonNode): string => (typeof node.value === "string" ? JSON.stringify(node.value) : print(node));

/** The value that every item gives for a field which the items' schema does not know. */
function sharedValue(items: readonly JsonNode[], field: string, list: KnownKeys | undefined): JsonNode | undefined {
  const values = items.map((item, index) => (list?.child(index)?.isUnknown(field) ? fieldOf(item, field) : undefined));
  const [first] = values;
  if (!first || first.value === null || first.value === "") return undefined;
  if (items.length === 1 && (DESCRIBES_AN_ITEM.test(wordsOf(field)) || isContent(field))) return undefined;
  const text = textOf(first);
  return values.every((value) => value && textOf(value) === text) ? first : undefined;
}

function lift(node: ObjectNode, field: string, knownKeys: KnownKeys): { node: ObjectNode; from: string } | undefined {
  const [holder, another] = node.members.filter(
    ([, child]) => child.kind === "array" && child.items.some((item) => fieldOf(item, field)),
  );
  const [from = "", list] = holder ?? [];
  if (list?.kind !== "array" || another) return undefined;
  const value = sharedValue(list.items, field, knownKeys.child(from));
  if (!value) return undefined;
  const items = list.items.map((item) => objectNode((item as ObjectNode).members.filter(([key]) => key !== field)));
  const others = node.members.map(([key, child]): Member => [key, key === from ? arrayNode(items) : child]);
  return { node: objectNode([[field, value], ...others]), from };
}

export const misplacedField: ObjectRule = {
  name: "misplaced-field",
  cause: "came inside a list's items",
  lesson: "send the field once, beside the list",
  problem: "missing",
  stage: "object",
  apply(sent, { path, schemas, parts }, { view, policy }) {
    const missing = view.missingNames(parts, sent.value);
    if (missing.length === 0) return undefined;
    const knownKeys = knownKeysOf(view, schemas);
    // An undeclared key beside the list may be meant as the missing field, with another value.
    if (sent.members.some(([key]) => knownKeys.isUnknown(key) && !policy.builtIn?.commentary?.includes(key)))
      return undefined;
    let node = sent;
    const changes: Change[] = [];
    for (const field of missing) {
      const lifted = lift(node, field, knownKeys);
      if (!lifted || !view.accepts(view.property(parts, field), lifted.node.value[field])) continue;
      node = lifted.node;
      const detail = `sent inside each item of "${lifted.from}"; send it once, beside "${lifted.from}"`;
      changes.push({ rule: "misplaced-field", path: childPointer(path, field), detail });
    }
    return changes.length > 0 ? { node, changes } : undefined;
  },
};
