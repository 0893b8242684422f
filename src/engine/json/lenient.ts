// Reads JSON with wrong punctuation. jsonrepair does the repair. Left to itself it would close cut-off text and fill in
// missing values, so its result counts only if every value, bracket and colon survives, in order.
import { jsonrepair } from "jsonrepair";
import { own } from "../../util/values.ts";
import { CUT_OFF, checkDepth, MAX_SYNTAX_TOKENS, refuse, Uncheckable } from "../errors.ts";
import { buildTree, JSON_NUMBER, PYTHON_LITERALS, refuseUnclearEnd, type Token, tokenize } from "./parse.ts";
import type { JsonNode } from "./tree.ts";

const LITERAL = /^(?:true|false|null|True|False|None)$/;
/** Words that some language reads as a value, so turning them into strings would be a guess. */
const FOREIGN_LITERAL = /^(?:-?infinity|-?inf|nan|undefined|nil|null|true|false|-+)$/i;
const MASK = "s";

/**
 * Whether the text is a call's arguments or one field's value. Servers sometimes send the arguments twice, and the copy
 * is dropped. In a field, `{...},{...}` is two items, even if they are equal.
 */
export type Scope = "call" | "field";

const CLOSERS: Readonly<Record<string, string>> = { "{": "}", "[": "]", "(": ")" };

const opens = (token: Token): boolean => token.kind === "punctuation" && token.text in CLOSERS;
const closes = (token: Token): boolean => token.kind === "punctuation" && "}])".includes(token.text);
const endsValue = (token: Token): boolean => token.kind !== "punctuation" || closes(token);
const startsValue = (token: Token): boolean => token.kind !== "punctuation" || opens(token);

function withoutFence(text: string): string {
  const opening = /^```(?:json5|[a-z_-]*)/i.exec(text)?.[0];
  if (opening === undefined) return text;
  if (text.length < opening.length + 3 || !text.endsWith("```")) refuse("cut-off", CUT_OFF);
  return text.slice(opening.length, -3).trim();
}

/** `["tr " " _"]` and `["split(" ")"]` may each be one string, and so may `[say "hi"]`. */
function mayBeOneString(before: Token, after: Token): boolean {
  if (before.kind === "word") return !JSON_NUMBER.test(before.text) && !LITERAL.test(before.text);
  return before.kind === "string" && (/[ ([{=+,]/.test(before.text.at(-2) ?? "") || /^.[ )\]};+,]/.test(after.text));
}

/** Refuses two values with no comma between them, if an unescaped quote inside a string could also explain that. */
function checkNeighbours(before: Token, after: Token): void {
  if (!endsValue(before) || !startsValue(after)) return;
  const clearBreak = closes(before)
    ? after.spaced || opens(after)
    : after.spaced && after.kind === "string" && !mayBeOneString(before, after);
  if (!clearBreak) refuseUnclearEnd();
}

/** The tokens of the outermost value. Stray closing brackets, commas and identical copies after it are dropped. */
function outerValue(text: string, scope: Scope): Token[] {
  const copies: Token[][] = [];
  const open: string[] = [];
  let count = 0;
  for (const token of tokenize(text)) {
    if (++count > MAX_SYNTAX_TOKENS)
      throw new Uncheckable(`the malformed text has more than ${MAX_SYNTAX_TOKENS} tokens`);
    if (open.length === 0) {
      if (copies.length > 0 && (closes(token) || (token.text === "," && scope === "call"))) continue;
      if (copies.length > 0 && scope === "field") refuse("syntax", "more text follows the end of the JSON");
      if (!opens(token) || (token.text === "(" && scope === "call"))
        refuse("syntax", "there is text outside the JSON object. Send one object with named fields and nothing else");
      copies.push([]);
    }
    const tokens = copies.at(-1) as Token[];
    const previous = tokens.at(-1);
    if (previous) checkNeighbours(previous, token);
    if (opens(token)) checkDepth(open.push(CLOSERS[token.text] as string));
    if (closes(token) && open.pop() !== token.text) refuse("syntax", "the brackets do not match");
    tokens.push(token);
  }
  const [first, ...others] = copies;
  if (open.length > 0 || !first) refuse("cut-off", CUT_OFF);
  const isCopy = (other: Token[]): boolean =>
    other.length === first.length && other.every((token, at) => token.text === first[at]?.text);
  if (!others.every(isCopy)) refuse("syntax", "there are several different objects. Send one object in each call");
  return first;
}

/** Turns Python's tuples into lists. The brackets of `tokens` are known to match. */
function tuplesAsLists(tokens: readonly Token[]): Token[] {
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

function withoutDoubledBraces(tokens: Token[]): Token[] {
  const doubled = tokens[0]?.text === "{" && tokens[1]?.text === "{" && tokens.at(-2)?.text === "}";
  return doubled ? withoutDoubledBraces(tokens.slice(1, -1)) : tokens;
}

function checkNothingIsMissing(tokens: Token[]): void {
  for (const [at, token] of tokens.entries()) {
    const next = tokens[at + 1];
    const lostAfterColon = token.text === ":" && next !== undefined && !startsValue(next);
    const lostBeforeComma = next?.text === "," && !endsValue(token);
    if (lostAfterColon || lostBeforeComma) refuse("syntax", "a value is missing. Send it, or leave its field out");
    if (token.kind !== "word" || JSON_NUMBER.test(token.text) || LITERAL.test(token.text)) continue;
    if (/^(?:\.{3}|…)$/.test(token.text)) refuse("syntax", "an ellipsis stands in for values. Send every one of them");
    const isKey = next?.text === ":";
    if (!/^[\p{L}\p{N}_-]+$/u.test(token.text) || (!isKey && FOREIGN_LITERAL.test(token.text))) {
      refuse(
        "syntax",
        "there is unquoted text that is not a JSON value. Put each string in double quotes, and send no comments",
      );
    }
  }
}

/**
 * jsonrepair never sees a string's text, since it drops backslashes, and finds comments in globs and numbers in dates.
 */
function isMasked({ kind, text }: Token): boolean {
  return kind === "string" || (kind === "word" && !JSON_NUMBER.test(text) && !/^[A-Za-z_]\w*$/.test(text));
}

function mask(token: Token): string {
  if (!isMasked(token)) return token.text;
  return token.kind === "word" ? MASK : `${token.text.at(0)}${MASK}${token.text.at(-1)}`;
}

/** Restores a masked token. Gives `undefined` if jsonrepair did more to `original` than quote it. */
function unmask(repaired: Token, original: Token): Token | undefined {
  if (isMasked(original)) {
    if (repaired.text !== `"${MASK}"`) return undefined;
    return original.kind === "string"
      ? original
      : { ...repaired, text: JSON.stringify(original.text), bare: original.text };
  }
  if (original.kind === "word" && repaired.text === `"${original.text}"`) return { ...repaired, bare: original.text };
  const spellings = [original.text, own(PYTHON_LITERALS, original.text)];
  return spellings.includes(repaired.text) ? repaired : undefined;
}

export function refuseNotJson(): never {
  refuse("syntax", 'the text is not JSON. Send one object of "field": value pairs');
}

function repairPunctuation(tokens: Token[]): Token[] {
  let repaired: string;
  try {
    repaired = jsonrepair(tokens.map(mask).join(" "));
    JSON.parse(repaired);
  } catch {
    return refuseNotJson();
  }
  const originals = tokens.filter((token) => token.text !== ",");
  const results = [...tokenize(repaired)].filter((token) => token.text !== ",");
  if (results.length !== originals.length) refuseNotJson();
  return results.map((token, at) => unmask(token, originals[at] as Token) ?? refuseNotJson());
}

/** Reads a complete object or list with wrong punctuation, or refuses it. */
export function parseLenient(text: string, scope: Scope): JsonNode {
  const tokens = withoutDoubledBraces(tuplesAsLists(outerValue(withoutFence(text.trim()), scope)));
  checkNothingIsMissing(tokens);
  return buildTree(repairPunctuation(tokens).values());
}
