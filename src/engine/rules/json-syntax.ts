import { parseLenient, type Scope } from "../json/lenient.ts";
import { parseStrict } from "../json/parse.ts";
import { readString, tokenize } from "../json/tokens.ts";
import { type JsonNode, objectNode } from "../json/tree.ts";
import { unlessRefused } from "../refusal.ts";
import type { Policy } from "../types.ts";
import type { TextRule } from "./rule.ts";

const MAX_ENCODINGS = 3;

/** The object or list that a string value encodes, once or several times over. */
export function decodeCollection(text: string, policy: Policy, scope: Scope): JsonNode | undefined {
  return unlessRefused(() => {
    let current = text;
    for (let round = 0; round < MAX_ENCODINGS; round++) {
      const node =
        parseStrict(current) ?? (policy.disabledRules.has("json-syntax") ? undefined : parseLenient(current, scope));
      if (typeof node?.value !== "string") return node?.kind === "scalar" ? undefined : node;
      current = node.value;
    }
    return undefined;
  });
}

/** An object in loose quotes, such as a shell's. The `envelope` rule takes it out of them. */
function quotedObject(text: string): JsonNode | undefined {
  if (!/^["']\s*\{/.test(text)) return undefined;
  const [token] = tokenize(text);
  return token?.text === text ? readString(token) : undefined;
}

export const jsonSyntax: TextRule<"json-syntax"> = {
  name: "json-syntax",
  cause: "came as faulty JSON",
  lesson: "send strict JSON",
  problem: "syntax",
  stage: "text",
  read(text, { view }) {
    const empty = text.trim() === "";
    const detail = empty
      ? "sent as empty text; the tool takes a JSON object"
      : "not valid JSON; the tool takes one object in strict JSON";
    const quoted = view.types(view.root).includes("string") ? undefined : quotedObject(text.trim());
    return {
      node: empty ? objectNode([]) : (quoted ?? parseLenient(text)),
      changes: [{ rule: "json-syntax", path: "", detail }],
    };
  },
};
