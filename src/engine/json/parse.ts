import { tryParse } from "../../util/values.ts";
import { checkDepth, countTreeValue } from "../limits.ts";
import { refuse } from "../refusal.ts";
import { readString } from "./strings.ts";
import { type Token, tokenize } from "./tokens.ts";
import { arrayNode, type JsonNode, objectNode, scalarNode } from "./tree.ts";

export function refuseDuplicate(key: string): never {
  refuse("syntax", `the key ${JSON.stringify(key.slice(0, 60))} appears twice. Send it once`);
}

/** The tree of tokens that are known to be well-formed JSON. */
export function buildTree(tokens: Iterator<Token>): JsonNode {
  const next = (): Token => {
    const token: Token = tokens.next().value;
    return token.text === "," || token.text === ":" ? next() : token;
  };
  const read = (token: Token, depth: number): JsonNode => {
    checkDepth(depth);
    countTreeValue();
    if (token.kind === "string") return readString(token);
    if (token.kind === "word") return scalarNode(token.text);
    if (token.text === "[") {
      const items: JsonNode[] = [];
      for (let item = next(); item.text !== "]"; item = next()) items.push(read(item, depth + 1));
      return arrayNode(items);
    }
    const members = new Map<string, JsonNode>();
    for (let name = next(); name.text !== "}"; name = next()) {
      const key = String(readString(name).value);
      if (members.has(key)) refuseDuplicate(key);
      members.set(key, read(next(), depth + 1));
    }
    return objectNode([...members]);
  };
  return read(next(), 0);
}

/** Gives `undefined` for text that is not JSON, and refuses duplicate keys. */
export function parseStrict(text: string): JsonNode | undefined {
  return tryParse(text) === undefined ? undefined : buildTree(tokenize(text));
}
