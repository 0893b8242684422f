// The tree that the rules work on, and the JSON Pointers that name its values.
import { refuseDuplicate, tick } from "../errors.ts";

/** An immutable JSON tree that keeps the spelling of each scalar, because `JSON.parse` rounds large numbers. */
export type JsonNode = ScalarNode | ArrayNode | ObjectNode;
export type Member = readonly [key: string, node: JsonNode];

export interface ScalarNode {
  readonly kind: "scalar";
  readonly value: string | number | boolean | null;
  readonly json: string;
  /** For a string that was not strict JSON, what the model wrote, with its quotes if it had any. */
  readonly written?: string;
}

export interface ArrayNode {
  readonly kind: "array";
  readonly value: unknown[];
  readonly items: readonly JsonNode[];
}

export interface ObjectNode {
  readonly kind: "object";
  readonly value: Record<string, unknown>;
  readonly members: readonly Member[];
}

export function scalarNode(json: string): ScalarNode {
  return { kind: "scalar", value: JSON.parse(json), json };
}

export function stringNode(value: string): ScalarNode {
  return { kind: "scalar", value, json: JSON.stringify(value) };
}

export function arrayNode(items: readonly JsonNode[]): ArrayNode {
  return { kind: "array", value: items.map((item) => item.value), items };
}

export function objectNode(members: readonly Member[]): ObjectNode {
  return { kind: "object", value: Object.fromEntries(members.map(([key, node]) => [key, node.value])), members };
}

/** The member of an object that has exactly one. */
export function soleMember(node: JsonNode): Member | undefined {
  return node.kind === "object" && node.members.length === 1 ? node.members[0] : undefined;
}

export function print(node: JsonNode): string {
  if (node.kind === "scalar") return node.json;
  if (node.kind === "array") return `[${node.items.map(print).join(",")}]`;
  return `{${node.members.map(([key, child]) => `${JSON.stringify(key)}:${print(child)}`).join(",")}}`;
}

export function childPointer(parent: string, key: string | number): string {
  return `${parent}/${typeof key === "number" ? key : key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

export function pointerKeys(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The name of the field at a pointer. An item has its list's name. */
export function nameAt(pointer: string): string {
  return pointerKeys(pointer).findLast((key) => !/^\d+$/.test(key)) ?? "";
}

interface TextMapper {
  key?(key: string, pathOf: (key: string) => string): string;
  /** For an item of a list, `name` is the list's name. */
  value(text: string, name: string, path: string): string;
}

/** Passes every key and string through `mapper`, and copies only what changes. Refuses if two keys become one. */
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
