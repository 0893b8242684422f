import { refuseDuplicate } from "./json/parse.ts";
import { childPointer } from "./json/pointer.ts";
import { arrayNode, type JsonNode, objectNode, stringNode } from "./json/tree.ts";
import { tick } from "./limits.ts";

export interface TextMapper {
  key?(key: string, pathOf: (key: string) => string): string;
  /** An item of a list has the list's name. */
  value(text: string, name: string, path: string): string;
}

/** Passes every key and string of a call through `mapper`, and copies only what changes. Refuses if two keys become one. */
export function mapText(node: JsonNode, mapper: TextMapper, name = "", path = ""): JsonNode {
  tick();
  if (node.kind === "array") {
    const items = node.items.map((item, index) => mapText(item, mapper, name, childPointer(path, index)));
    return items.every((item, index) => item === node.items[index]) ? node : arrayNode(items);
  }
  if (node.kind === "scalar") {
    if (typeof node.value !== "string") return node;
    const text = mapper.value(node.value, name, path);
    return text === node.value ? node : stringNode(text);
  }
  const pathOf = (key: string): string => childPointer(path, key);
  const members = new Map<string, JsonNode>();
  for (const [sentKey, child] of node.members) {
    const key = mapper.key?.(sentKey, pathOf) ?? sentKey;
    if (members.has(key)) refuseDuplicate(key);
    members.set(key, mapText(child, mapper, key, pathOf(key)));
  }
  return node.members.every(([key, child]) => members.get(key) === child) ? node : objectNode([...members]);
}
