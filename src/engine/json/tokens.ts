import { closingQuote } from "../../util/json-source.ts";
import { tick } from "../limits.ts";
import { refuse, refuseCutOff } from "../refusal.ts";

export interface Token {
  kind: "punctuation" | "word" | "string";
  /** As written, with its quotes. */
  text: string;
  /** Whether white space comes before it. */
  spaced: boolean;
  /** The word that was given these quotes. */
  bare?: string;
}

export const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
export const PYTHON_LITERALS: Readonly<Record<string, string>> = { True: "true", False: "false", None: "null" };

/** A JavaScript host would round a larger integer, and act on another ID. */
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

/** Turns Python's tuples into lists. The brackets of `tokens` are known to match. */
export function tuplesAsLists(tokens: readonly Token[]): Token[] {
  const hasComma: boolean[] = [];
  return tokens.map((token, at) => {
    if (token.kind !== "punctuation") return token;
    if ("{[(".includes(token.text)) hasComma.push(false);
    if (token.text === ",") hasComma[hasComma.length - 1] = true;
    const isTuple = "}])".includes(token.text) && (hasComma.pop() || tokens[at - 1]?.text === "(");
    if (token.text === ")" && !isTuple)
      refuse("syntax", "a value is in parentheses. Send it without them, or as a list");
    return { ...token, text: token.text.replace("(", "[").replace(")", "]") };
  });
}
