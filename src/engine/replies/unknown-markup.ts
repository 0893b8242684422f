// Recognises a call in a grammar that we cannot read, so that the model can be asked about it.
import { findUnquoted } from "./damage.ts";
import { unframed } from "./framing.ts";

/** A special token such as `<|use_tool|>`, or a tag or bracketed word whose name speaks of calls. */
const CALL_TAG = String.raw`<[|｜][^<>\n]{1,60}>|[<[][\w:-]{0,20}(?:tool|call|function|invoke)s?(?![a-z])[\w:-]{0,20}(?:[\]>]|[ =](?=[^<>\n]{1,200}>))`;
/** An element with attributes or further markup in it, which some prompts name after the tool: `<bash><command>`. */
const ELEMENT = String.raw`<(?<element>[\w.-]{1,100})(?:>\s{0,64}[<{]| \w{1,60}=")`;
const OPENING_LINE = new RegExp(`^(?:${CALL_TAG}|${ELEMENT})`, "gim");
/** A word that markup leads up to, and not a sentence. */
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
  if (!ENDS_IN_MARKUP.test(unframed(answer.trimEnd().slice(-2 * LONGEST_HEAD)))) return undefined;
  const match = findUnquoted(answer, OPENING_LINE);
  if (!match) return undefined;
  const head = answer.slice(match.index, match.index + LONGEST_HEAD);
  const element = match.groups?.element;
  const tool = (element ? [element] : (head.match(NAME_IN_MARKUP) ?? [])).find(isTool);
  return tool === undefined ? undefined : { start: answerStart + match.index, tool };
}
