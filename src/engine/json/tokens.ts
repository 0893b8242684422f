import { closingQuote } from "../../util/quotes.ts";
import { tryParse } from "../../util/values.ts";
import { tick } from "../limits.ts";
import { refuse, refuseCutOff } from "../refusal.ts";
import { type ScalarNode, stringNode } from "./tree.ts";

export interface Token {
  kind: "punctuation" | "word" | "string";
  /** As written, with its quotes. */
  text: string;
  /** Whether white space comes before it. */
  spaced: boolean;
}

export const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const CLOSING_QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", "“": "”", "‘": "’" };
const PUNCTUATION = "{}[],:";
const WORD = /[^ \t\r\n"'“‘{}[\],:]+/y;
const ESCAPE_OR_QUOTE = /\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|x[0-9a-fA-F]{2}|[\s\S])|"/g;
const JSON_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;

function endOfString(text: string, start: number, quote: string): number {
  const end = closingQuote(text, start, quote);
  if (end >= 0) return end + 1;
  if (/\\["'][\s,}\]]*$/.test(text.slice(-20)))
    refuseCutOff("If it is whole, a backslash escapes its last quote; write a literal backslash as \\\\");
  return refuseCutOff();
}

export function refuseUnclearEnd(): never {
  refuse(
    "syntax",
    'it is not clear where a value ends. Put each string in double quotes, and write a quote inside it as \\"',
  );
}

/** A quote that touches a value opens no string, so the text must not be called cut off if it is never closed. */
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
    if (" \t\r\n".includes(first)) {
      spaced = true;
      at++;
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

/** The one meaning of a string token. Refuses a string whose backslashes can be read in two ways. */
export function readString({ text }: Token): ScalarNode {
  const strict = text.startsWith('"') ? tryParse(text) : undefined;
  if (typeof strict === "string") return { kind: "scalar", value: strict, json: text };

  const body = text.slice(1, -1);
  const singleQuoted = text.startsWith("'");
  let escapes = 0;
  let literals = 0;
  const decoded = body.replace(ESCAPE_OR_QUOTE, (found) => {
    if (found === '"') {
      if (text.startsWith("“")) refuse("syntax", "a string mixes straight and curly quotes, so its end is not known");
      return found;
    }
    // Python and JavaScript give these a meaning that JSON does not.
    if (singleQuoted ? /^\\(?:x..|U.{8}|[0av/\n])$/.test(found) : found === "\\'") {
      refuse(
        "syntax",
        "a backslash may be an escape or part of the text. JSON has no \\' or \\x; write a literal backslash as \\\\",
      );
    }
    if (found !== "\\'" && !JSON_ESCAPE.test(found)) {
      literals++;
      return found;
    }
    escapes++;
    return found === "\\'" ? "'" : (JSON.parse(`"${found}"`) as string);
  });
  if (escapes > 0 && literals > 0) {
    refuse("syntax", "a string mixes valid and invalid backslash escapes. Write every literal backslash as \\\\");
  }
  return stringNode(decoded);
}
