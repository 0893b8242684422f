// Splits text into tokens, decodes its strings, and builds a tree from strict JSON. `lenient.ts` handles the rest.
import { closingQuote } from "../../util/json-source.ts";
import { tryParse } from "../../util/values.ts";
import { CUT_OFF, checkDepth, countTreeValue, refuse, refuseDuplicate, tick } from "../errors.ts";
import { arrayNode, type JsonNode, objectNode, type ScalarNode, scalarNode, stringNode } from "./tree.ts";

export interface Token {
  kind: "punctuation" | "word" | "string";
  /** As written, with its quotes. */
  text: string;
  /** Whether white space comes before it. */
  spaced: boolean;
  /** For a string that the model sent without quotes, the word as it was sent. */
  bare?: string;
}

export const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** JSON's word for each of Python's constants, which models and Qwen's template also write. */
export const PYTHON_LITERALS: Readonly<Record<string, string>> = { True: "true", False: "false", None: "null" };

/** Whether a number survives `JSON.parse`. A JavaScript host would round a larger integer, and so act on another ID. */
export function isExactNumber(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

const CLOSING_QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", "“": "”", "‘": "’" };
const PUNCTUATION = "{}[](),:";
const WORD = /.[^ \t\r\n"'“‘{}[\](),:\\]*/sy;
/** Between tokens, an escaped line break or tab can only be white space. */
const SPACE = /[ \t\r\n]+|\\[nrt](?=true|false|null|[^A-Za-z_]|$)/y;

function endOfString(text: string, start: number, quote: string): number {
  const end = closingQuote(text, start, quote);
  if (end >= 0) return end + 1;
  if (/\\["'][\s,}\]]*$/.test(text.slice(-20)))
    refuse(
      "cut-off",
      `${CUT_OFF}. If it is whole, a backslash escapes its last quote; write a literal backslash as \\\\`,
    );
  return refuse("cut-off", CUT_OFF);
}

export function refuseUnclearEnd(): never {
  refuse(
    "syntax",
    'it is not clear where a value ends. Put each string in double quotes, and write a quote inside it as \\"',
  );
}

/** A quote directly after a value does not open a string, so it must not be reported as a string that was cut off. */
function refuseStrayQuote(before: string): never {
  if (before !== "\\") refuseUnclearEnd();
  refuse("syntax", "a quote outside any string has a backslash before it. Escape only the quotes inside a string");
}

/** Splits JSON, or text that is close to it, without deciding what any token means. */
export function* tokenize(text: string): Generator<Token> {
  let spaced = false;
  for (let at = 0; at < text.length; ) {
    tick();
    const first = text.charAt(at);
    SPACE.lastIndex = at;
    if (SPACE.test(text)) {
      spaced = true;
      at = SPACE.lastIndex;
      continue;
    }
    const quote = CLOSING_QUOTES[first];
    let kind: Token["kind"] = "punctuation";
    let end = at + 1;
    if (quote) {
      if (at > 0 && !spaced && !PUNCTUATION.includes(text.charAt(at - 1))) refuseStrayQuote(text.charAt(at - 1));
      kind = "string";
      end = endOfString(text, at, quote);
    } else if (!PUNCTUATION.includes(first)) {
      kind = "word";
      WORD.lastIndex = at;
      WORD.test(text);
      end = WORD.lastIndex;
    }
    yield { kind, text: text.slice(at, end), spaced };
    spaced = false;
    at = end;
  }
}

const BACKSLASHED = /\\(?:u[0-9a-fA-F]{4}|[\s\S])/g;
const JSON_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;
const RAW_CONTROL = /[\t\n\r]/;

/** Whether the model wrote a string with JSON's escapes, or with raw line breaks and backslashes. */
export type EscapeStyle = "escapes" | "does not escape";

/** The backslashes in a string's source that start no JSON escape, each with the character after it. */
export function literalBackslashesIn(written: string): string[] {
  const neededQuote = `\\${written.charAt(0)}`;
  return (written.match(BACKSLASHED) ?? []).filter((found) => found !== neededQuote && !JSON_ESCAPE.test(found));
}

/** The styles that a string's source shows. An escaped quote does not count, since either style needs it. */
export function escapeStylesIn(written: string): EscapeStyle[] {
  const neededQuote = `\\${written.charAt(0)}`;
  const escapeStyles: EscapeStyle[] = [];
  if (written.match(BACKSLASHED)?.some((found) => found !== neededQuote && JSON_ESCAPE.test(found)))
    escapeStyles.push("escapes");
  if (RAW_CONTROL.test(written) || literalBackslashesIn(written).length > 0) escapeStyles.push("does not escape");
  return escapeStyles;
}

/** After a raw line break or a lone backslash, any `\n` may be source code's own, and not an escape. */
export function refuseMixedEscapes(): never {
  refuse(
    "syntax",
    "the text mixes escapes with raw line breaks or lone backslashes, so a backslash has two readings. Write a line break as \\n and a literal backslash as \\\\",
  );
}

export function refuseDoubtfulBackslash(): never {
  refuse(
    "syntax",
    "a backslash may be an escape or part of the text. Escape only quotes and line breaks, and write a literal backslash as \\\\",
  );
}

/** Decodes a string token. Refuses one whose backslashes can be read in two ways. */
export function readString({ text, bare }: Token): ScalarNode {
  const strict = text.startsWith('"') ? tryParse(text) : undefined;
  if (typeof strict === "string") return { kind: "scalar", value: strict, json: text, ...(bare && { written: bare }) };

  const body = text.slice(1, -1);
  if (text.startsWith("“") && body.replace(BACKSLASHED, "").includes('"'))
    refuse("syntax", "a string mixes straight and curly quotes, so its end is not known");
  if (escapeStylesIn(text).length > 1) refuseMixedEscapes();
  const singleQuoted = text.startsWith("'");
  const decoded = body.replace(BACKSLASHED, (found) => {
    // Python and JavaScript give these a meaning that JSON does not.
    if (singleQuoted ? /^\\[0av/\n]$/.test(found) : found === "\\'") refuseDoubtfulBackslash();
    if (found === "\\'") return "'";
    return JSON_ESCAPE.test(found) ? (JSON.parse(`"${found}"`) as string) : found;
  });
  return { ...stringNode(decoded), written: text };
}

/** Builds the tree from tokens that are known to be well-formed JSON. */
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
