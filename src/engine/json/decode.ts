// Decodes an object or list from a string, or from malformed JSON, and refuses if a value in it could mean two things.
// A mistake that happens to encode other text correctly, such as `'\theta'` in content, cannot be seen.
import { refuse, tick } from "../errors.ts";
import { splitClosers } from "../families/markers.ts";
import { isCommand, isContent, isLocation, isPattern } from "../names.ts";
import type { Subschemas } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import { parseLenient, refuseNotJson, type Scope } from "./lenient.ts";
import {
  type EscapeStyle,
  escapeStylesIn,
  isExactNumber,
  literalBackslashesIn,
  parseStrict,
  refuseDoubtfulBackslash,
  refuseMixedEscapes,
} from "./parse.ts";
import type { ArrayNode, JsonNode, ObjectNode, ScalarNode } from "./tree.ts";

/** The place in the call that the decoded value is for. */
interface Target {
  /** The field's name; for an item, its list's name. */
  name: string;
  schemas: Subschemas;
  scope: Scope;
}

/** Escapes that JSON lacks but other languages have, including those of JavaScript's template literals. */
const FOREIGN_ESCAPE = /\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F{]|U[0-9a-fA-F]{8}|`|\$\{)/;
/** Punctuation that models escape needlessly, as they would in Markdown or a shell. */
const OVER_ESCAPED = /[$_*#!<>&~@%]/;
const CONTROL = /(?![\x7f-\x9f])\p{Cc}/u;
/** Signs that a literal backslash was decoded as an escape: a backspace, a form feed, or what is left of `C:\temp`. */
const LOST_BACKSLASH = /[\b\f]|\b[A-Z]:[\t\n\r][a-z]/;
const BROKEN_FILE_NAME = /^[\w.:-]+[\t\n\r][\w.\t\n\r-]*\.\w{1,5}$/;
/** An unquoted word that may be a variable, a subtraction or a number. A capitalised one counts as a proper name. */
const MAY_BE_CODE = /^(?![A-Z][a-z]+$)-?[A-Za-z_]\w*$|^-?\d\w*[_a-zA-Z]\w*$|^\d+-\d+$/;
const MAX_SHORT_TEXT = 200;

function checkBackslashes(written: string, name: string): void {
  const literals = literalBackslashesIn(written).map((found) => found.charAt(1));
  if (literals.length === 0 || isPattern(name)) return;
  if (FOREIGN_ESCAPE.test(written)) refuseDoubtfulBackslash();
  // Nobody over-escapes a letter or digit, so these backslashes are text.
  if (literals.some((next) => /[\p{L}\p{N}]/u.test(next))) return;
  // A backslash at the end of a line continues it, in most languages.
  const marks = literals.join("").replace(/[\r\n]/g, "");
  if (OVER_ESCAPED.test(marks) || (marks !== "" && (isLocation(name) || isContent(name)))) refuseDoubtfulBackslash();
}

function checkControls(text: string, name: string): void {
  if (!CONTROL.test(text)) return;
  const isFileName = !isContent(name) && text.length < MAX_SHORT_TEXT && BROKEN_FILE_NAME.test(text);
  if (isLocation(name) || isPattern(name) || isFileName || LOST_BACKSLASH.test(text))
    refuse("syntax", "a path or pattern would gain a control character. Write a literal backslash as \\\\");
}

function checkBareWord(word: string, { name, schemas, scope }: Target, view: SchemaView, siblings: number): void {
  if (view.matchingMembers(schemas, word).length > 0) return;
  // `[a-z]` may be one pattern and not a list, `[1,000]` may be one number, and `0777` may be octal.
  const mayBeWhole = scope === "field" && (siblings === 1 || isPattern(name));
  const mayBeNumber = /^-?\d+$/.test(word) && (siblings > 1 || view.takes(schemas, "integer"));
  const mayBeCode = word.length > MAX_SHORT_TEXT || MAY_BE_CODE.test(word) || isContent(name) || isCommand(name);
  if (mayBeWhole || mayBeNumber || mayBeCode)
    refuse(
      "syntax",
      "an unquoted word may be a variable, a number or text. Send the value itself, a string in double quotes",
    );
}

function checkScalar(node: ScalarNode, target: Target, view: SchemaView, siblings: number): EscapeStyle[] {
  const { value, written = node.json } = node;
  if (typeof value === "number" && target.scope === "field" && !isExactNumber(value) && /^-?\d+$/.test(written))
    refuse("syntax", "a number is too large to survive decoding. Send the JSON itself");
  if (typeof value !== "string") return [];
  if (written === value) checkBareWord(value, target, view, siblings);
  checkBackslashes(written, target.name);
  checkControls(value, target.name);
  return escapeStylesIn(written);
}

/** Refuses a decoded tree if any value could mean two things. Gives the style of escaping that its strings share. */
function checkDecoded(root: JsonNode, rootTarget: Target, view: SchemaView): EscapeStyle | undefined {
  const styles = new Set<EscapeStyle>();
  const visit = (node: JsonNode, target: Target, siblings: number): void => {
    tick();
    if (node.kind === "scalar") {
      for (const style of checkScalar(node, target, view, siblings)) styles.add(style);
      return;
    }
    const parts = view.possibleParts(target.schemas);
    if (node.kind === "array")
      for (const [index, item] of node.items.entries())
        visit(item, { ...target, schemas: view.item(parts, index) }, node.items.length);
    else
      for (const [name, child] of node.members)
        visit(child, { ...target, name, schemas: view.property(parts, name) }, 0);
  };
  visit(root, rootTarget, 0);
  if (styles.size > 1) refuseMixedEscapes();
  return [...styles][0];
}

const MAX_ENCODINGS = 3;

interface Decoded {
  node: ArrayNode | ObjectNode;
  escapeStyle: EscapeStyle | undefined;
}

/** Removes a template's tags from after or around a complete object or list. */
function withoutTags(text: string, field: string): string {
  const { body, closers } = splitClosers(text, field);
  return closers.length > 0 && /[\]}]$/.test(body) ? body.replace(/^<tool_call>\s*/, "") : text;
}

/**
 * Removes one level of escaping from text in which every quote is escaped. Text with any other escape is left as it is,
 * because the model may have over-escaped only the quotes.
 */
function withPlainQuotes(text: string): string {
  if (!/^[\s[{]+\\"/.test(text) || /["\\]/.test(text.replace(/\\(?:\\\\)?"/g, ""))) return text;
  return text.replace(/\\(["\\])/g, "$1");
}

function parseLoose(text: string, { name, scope }: Target): JsonNode {
  const cleaned = withPlainQuotes(withoutTags(text, name));
  return parseStrict(cleaned) ?? parseLenient(cleaned, scope);
}

/** Decodes text that holds an object or list, even if it was encoded several times. Refuses any other text. */
export function readCollection(text: string, target: Target, view: SchemaView, strictOnly = false): Decoded {
  let current: unknown = text;
  for (let round = 0; round < MAX_ENCODINGS && typeof current === "string"; round++) {
    const node: JsonNode | undefined = parseStrict(current) ?? (strictOnly ? undefined : parseLoose(current, target));
    if (node && node.kind !== "scalar") return { node, escapeStyle: checkDecoded(node, target, view) };
    current = node?.value;
  }
  return refuseNotJson();
}
