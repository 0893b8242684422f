// Reads arguments that are empty, or are JSON with wrong punctuation. json/ has what it takes and refuses.
import { readCollection } from "../json/decode.ts";
import { readString, tokenize } from "../json/parse.ts";
import { type JsonNode, objectNode } from "../json/tree.ts";
import type { SchemaView } from "../schema/view.ts";
import type { TextRule } from "./rule.ts";

const EMPTY_BESIDE_CALL = /^\{\s*\}\s*(?=\{)|(?<=\})\s*\{\s*\}$/g;

/**
 * Reads an object in quotes, such as a shell's, as a string that the `envelope` rule then decodes. Text with a doubled
 * backslash is not read, because a shell would keep both and Python only one.
 */
function quotedObject(text: string): JsonNode | undefined {
  if (!/^["']\s*\{/.test(text) || text.includes("\\\\")) return undefined;
  const [token] = tokenize(text);
  return token?.text === text ? readString(token) : undefined;
}

function readCall(text: string, view: SchemaView): JsonNode {
  const quoted = view.takes(view.root, "string") ? undefined : quotedObject(text);
  if (quoted) return quoted;
  // Some streams put `{}` before or after the real arguments. If `{}` is valid too, it may be a second call, and stays.
  const call = text.replace(EMPTY_BESIDE_CALL, (empty) => (view.accepts(view.root, {}) ? empty : ""));
  return readCollection(call, { name: "", schemas: view.root, scope: "call" }, view).node;
}

export const jsonSyntax: TextRule = {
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
    return {
      node: empty ? objectNode([]) : readCall(text.trim(), view),
      changes: [{ rule: "json-syntax", path: "", detail }],
    };
  },
};
