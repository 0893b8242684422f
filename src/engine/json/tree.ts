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

export function soleMember(node: JsonNode): Member | undefined {
  return node.kind === "object" && node.members.length === 1 ? node.members[0] : undefined;
}

export function print(node: JsonNode): string {
  if (node.kind === "scalar") return node.json;
  if (node.kind === "array") return `[${node.items.map(print).join(",")}]`;
  return `{${node.members.map(([key, child]) => `${JSON.stringify(key)}:${print(child)}`).join(",")}}`;
}
