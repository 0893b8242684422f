// Recognises the fragments of calls that are too damaged to read or are in an unknown grammar, and tells them from
// prose about tags.
import { anyOf, type Role } from "../families/family.ts";
import { MarkdownPosition } from "./markdown.ts";
import { withoutFraming } from "./prose.ts";
import { type Block, type BlockScanner, GRAMMARS, OPENER } from "./scanner.ts";

const TAGS = GRAMMARS.flatMap(({ tags }) => tags());
const closersOf = (role: Role): string =>
  anyOf(
    TAGS.filter(({ roles }) => roles.at(-1) === role).map(({ body, pattern }) => (body ? body.until : pattern.source)),
  );
/** The tags that close a block, with Claude's and Seed's, whose calls are never recovered, and Qwen's stray one. */
const BLOCK_CLOSER = anyOf([
  closersOf("close"),
  String.raw`</(?:\w+:)?(?:function_calls|tool_calls?|function_invocation)>`,
]);
const INNER_CLOSER = anyOf([closersOf("end"), closersOf("field")]);
const CLOSER = anyOf([BLOCK_CLOSER, INNER_CLOSER]);
const REMNANT = anyOf(GRAMMARS.map(({ remnant }) => remnant));

/** The tags that open a list of calls: those that name no tool and are more than a lookahead. */
const LIST_OPENER = anyOf(
  TAGS.filter(({ roles, pattern }) => roles.includes("open") && !/\(\?<tool>|^\(\?=/.test(pattern.source)).map(
    ({ pattern }) => pattern.source,
  ),
);

const EMPTY_LIST = new RegExp(String.raw`${LIST_OPENER}\s*(?:\[\s*\](?:\s*${BLOCK_CLOSER})?|${BLOCK_CLOSER})`, "y");
const HAS_BLOCK_CLOSER = new RegExp(BLOCK_CLOSER);
const HAS_REMNANT = new RegExp(REMNANT, "g");
/** What a call leaves behind when its start is lost. A closing tag with words after it is only being mentioned. */
const CALL_FRAGMENT = new RegExp(String.raw`${CLOSER}(?=[ \t]{0,64}(?:[\r\n<\]]|$))|${REMNANT}|\}[;,]? ?$`, "g");
/** After a word and a space, a tag is only mentioned. */
const ENDS_WITH_CLOSER = new RegExp(`(?<![A-Za-z,] )${CLOSER}$`);
/** `</function>` closes Llama's block, but after another XML tag it is only XML. */
const ENDS_LIKE_BLOCK = new RegExp(String.raw`(?:${INNER_CLOSER}(?!\s*</function>$)|\})\s*${BLOCK_CLOSER}$`);
const ENDS_LIKE_JSON = /\}\s*\]?$/;
/** Closing tags, special tokens and invisible characters. */
const NO_CONTENT = new RegExp(
  String.raw`${CLOSER}|<[|｜][\w▁]{1,40}[|｜]>|[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]`,
  "gu",
);
/** How much of a text's end is searched for closing tags. */
export const LONGEST_ENDING = 200;
/** How many characters of an unfinished tag we need to recognise it, as in `<tool_`. */
const SHORTEST_OPENER = 6;

const endingOf = (text: string): string => withoutFraming(text.trimEnd().slice(-LONGEST_ENDING));

/** The first match of `pattern` outside code and quotes. */
function findUnquoted(text: string, pattern: RegExp): RegExpExecArray | undefined {
  const position = new MarkdownPosition();
  let at = 0;
  for (const match of text.matchAll(pattern)) {
    while (at < match.index) position.advance(text.charAt(at++));
    if (!position.isQuoted()) return match;
  }
  return undefined;
}

/** Whether a text holds nothing but stray template tags and invisible characters. */
export function hasNoContent(text: string): boolean {
  return withoutFraming(text).replace(NO_CONTENT, "") === "";
}

/** Whether the text before a block holds the rest of a call that has lost its start. */
export function holdsCallFragment(text: string): boolean {
  return findUnquoted(text, CALL_FRAGMENT) !== undefined;
}

/** Whether a block of `text` is a list with no calls, such as `<tool_call>[]</tool_call>`. That says "no call". */
export function isEmptyList({ start, tokens }: Block, text: string): boolean {
  EMPTY_LIST.lastIndex = start;
  return EMPTY_LIST.test(text) && tokens.every((token) => token.start < EMPTY_LIST.lastIndex);
}

/** Whether a block is just a single tag that a sentence mentions. */
export function isMention({ startsMidSentence, tokens }: Block): boolean {
  return startsMidSentence && tokens.length === 1 && !tokens[0]?.tag.body;
}

/** Whether the incomplete block that ends `text` is only prose about tags. */
export function isProseAboutTags(
  { tokens, startsMidSentence }: Block,
  { body, unread }: BlockScanner,
  text: string,
): boolean {
  const openValue = body ? body.text + unread : "";
  // An abridged example leaves a value open, so the prose after it seems to be part of that value.
  if (HAS_BLOCK_CLOSER.test(withoutFraming(openValue)) && !endsWithCloser(text)) return true;
  if (!startsMidSentence) return false;
  if (body) return /^[ ,.;)]/.test(openValue);
  return tokens.length === 1 ? !tokens[0]?.body : !tokens.some(({ tag }) => tag.roles.includes("call"));
}

export function endsWithCloser(text: string): boolean {
  return ENDS_WITH_CLOSER.test(endingOf(text));
}

/** Whether a text ends part of the way through a block's first tag. */
export function endsInOpener({ unread, markdown }: BlockScanner): boolean {
  const isLongEnough = withoutFraming(unread).length >= SHORTEST_OPENER && !markdown.isMidSentence();
  return isLongEnough && OPENER.matchAt(unread, 0) !== undefined;
}

/** Whether a text ends like a call, although no block could be read there. `last` is the last block before that. */
export function endsInBrokenCall(text: string, last: Block | undefined): boolean {
  const ending = endingOf(text);
  const hasCloser = ENDS_WITH_CLOSER.test(ending);
  if (ENDS_LIKE_BLOCK.test(ending) || (last && hasCloser)) return true;
  if (!hasCloser && !ENDS_LIKE_JSON.test(ending)) return false;
  const token = last?.tokens.at(-1);
  const rest = text.slice(token?.end ?? 0);
  // A stray quote or bracket ends a body with no closing tag too early.
  if (token?.tag.body?.isBracketed && /^(?:[^\s.]|\s*[}\]])/.test(rest)) return true;
  return findUnquoted(rest, HAS_REMNANT) !== undefined;
}

/** A special token such as `<|use_tool|>`, or a tag or bracketed word whose name speaks of calls. */
const CALL_TAG = String.raw`<[|｜][^<>\n]{1,60}>|[<[][\w:-]{0,20}(?:tool|call|function|invoke)s?(?![a-z])[\w:-]{0,20}(?:[\]>]|[ =](?=[^<>\n]{1,200}>))`;
/** An element with attributes or further markup in it, which some prompts name after the tool: `<bash><command>`. */
const ELEMENT = String.raw`<(?<element>[\w.-]{1,100})(?:>\s{0,64}[<{]| \w{1,60}=")`;
const OPENING_LINE = new RegExp(`^(?:${CALL_TAG}|${ELEMENT})`, "gim");
/** A word that directly follows markup, and does not start a sentence. */
const NAME_IN_MARKUP = /(?<=[>\]["'=:]\s{0,8})[\w.-]{1,200}(?![\w.-]| [a-z]+ )/g;
const ENDS_IN_MARKUP = /(?:<[^<>\n]{1,200}>|\[[/A-Z_]{3,60}\]|\}\s*\]?)$/;
/** How far from the first tag the tool's name may stand. */
const LONGEST_HEAD = 200;

/** Finds markup around a tool's name that starts a line of the answer and ends the text. */
export function findUnknownMarkup(
  text: string,
  answerStart: number,
  isTool: (name: string | undefined) => boolean,
): { start: number; tool: string } | undefined {
  const answer = text.slice(answerStart);
  if (!ENDS_IN_MARKUP.test(withoutFraming(answer.trimEnd().slice(-2 * LONGEST_HEAD)))) return undefined;
  const match = findUnquoted(answer, OPENING_LINE);
  if (!match) return undefined;
  const head = answer.slice(match.index, match.index + LONGEST_HEAD);
  const element = match.groups?.element;
  const tool = (element ? [element] : (head.match(NAME_IN_MARKUP) ?? [])).find(isTool);
  return tool === undefined ? undefined : { start: answerStart + match.index, tool };
}
