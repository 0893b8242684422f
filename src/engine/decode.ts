import { splitClosers } from "./closers.ts";
import { checkDecoded, type Target } from "./doubts.ts";
import { parseLenient } from "./json/lenient.ts";
import { parseStrict } from "./json/parse.ts";
import type { EscapeStyle } from "./json/strings.ts";
import type { JsonNode } from "./json/tree.ts";
import { refuse } from "./refusal.ts";
import type { SchemaView } from "./schema/view.ts";

const MAX_ENCODINGS = 3;

export interface Decoded {
  node: JsonNode;
  escapeStyle: EscapeStyle | undefined;
}

/** A collection that is whole may be followed by a template's closing tags, or stand inside a pair of tags. */
function withoutTags(text: string, field: string): string {
  const { body, closers } = splitClosers(text, field);
  return closers.length > 0 && /[\]}]$/.test(body) ? body.replace(/^<tool_call>\s*/, "") : text;
}

/**
 * Takes one level of escaping off text in which every quote is escaped. Any other escape stands in the way, because
 * the model may have escaped only the quotes once too often.
 */
function withPlainQuotes(text: string): string {
  if (!/^[\s[{]+\\"/.test(text) || /["\\]/.test(text.replace(/\\(?:\\\\)?"/g, ""))) return text;
  return text.replace(/\\(["\\])/g, "$1");
}

function parseLoose(text: string, { name, scope }: Target): JsonNode {
  const mended = withPlainQuotes(withoutTags(text, name));
  return parseStrict(mended) ?? parseLenient(mended, scope);
}

/** The one reading of text that holds an object or list, encoded once or several times over. Otherwise it refuses. */
export function readCollection(text: string, target: Target, view: SchemaView, strictOnly = false): Decoded {
  let current: unknown = text;
  for (let round = 0; round < MAX_ENCODINGS && typeof current === "string"; round++) {
    const node: JsonNode | undefined = parseStrict(current) ?? (strictOnly ? undefined : parseLoose(current, target));
    if (node && node.kind !== "scalar") return { node, escapeStyle: checkDecoded(node, target, view) };
    current = node?.value;
  }
  return refuse("syntax", 'the text is not JSON. Send one object of "field": value pairs');
}
