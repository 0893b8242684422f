// Reads the prose of a reply: whether it waits for the user, and whether it presents a block of tags as an example.
import { unframed } from "./reasoning.ts";

const QUESTION_MARK = /\?(?=[\s"'”’)*_]|$)|[？¿؟]/;
const ADDRESSES_USER =
  /\b(?:(?:shall|should|may|can) (?:I|we)|(?:do|would|could|can|will|are|did) you|if you|(?:once|when|until|after) you|(?:tell|give|send) me|let me know|please|yes (?:or|\/) no|y\/n|yes\/no|(?:your|for|awaiting|pending|needs?) (?:approval|confirmation|permission|go-ahead)|your (?:answer|reply|choice|decision|input)|bitte|veuillez|por favor)\b|请(?!求)|吗|是否|ください|주세요|пожалуйста/i;
/** A last sentence that tells the user to do something, or asks without a question mark. */
const PROMPT =
  /(?:^|[.!:\n])[\s*_#>-]{0,8}(?:reply|respond|answer|enter|type|paste|choose|select|pick|confirm|approve|provide|specify|press|say|your|which|what|where|who|how)\b[^.!\n]{0,200}[.!]?$/i;

/**
 * Whether prose waits for the user. A false match only leaves the reply as the bare host would, so the patterns are
 * broad.
 */
export function asksUser(prose: string): boolean {
  return QUESTION_MARK.test(prose) || ADDRESSES_USER.test(prose) || PROMPT.test(prose.trimEnd().slice(-250));
}

/**
 * Where a block stands in a reply. `inline` is inside a sentence, list item, heading, table row or quotation. Examples
 * stand there, but no template puts a call there.
 */
export type Placement = "alone" | "after-prose" | "inline";

const ITEM_OR_ROW = /^\s*(?:(?:[-*+•]|\d{1,9}[.)]|#{1,6})\s|\|)/;
/** Templates put a call straight after the text, so it may share a line with a finished sentence. */
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs))[.!?:…。！？：][*_)]{0,4}$/;
/**
 * A template puts such a token directly after a word, while prose that quotes one has a space or punctuation before it.
 */
const SPECIAL_TOKEN = /^(?:<[|｜]|\[TOOL_CALLS\]|\]<\])/;
const WORD_END = /[\p{L}\p{N}]$/u;
const LONGEST_ENDING = 16;
const QUOTED_LINE = /^\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?>/;

function isInline(block: string, before: string): boolean {
  const lines = before.split("\n");
  const line = lines.pop() ?? "";
  const words = unframed(line);
  const isJoinedByTemplate = SPECIAL_TOKEN.test(block) && WORD_END.test(line.slice(-2));
  const isMidSentence = words !== "" && !SENTENCE_END.test(words.slice(-LONGEST_ENDING)) && !isJoinedByTemplate;
  if (ITEM_OR_ROW.test(line) || isMidSentence) return true;
  // In Markdown, a quotation goes on to the end of its paragraph.
  const paragraph = lines.slice(lines.findLastIndex((each) => each.trim() === "") + 1);
  return paragraph.some((each) => QUOTED_LINE.test(each));
}

/** `block` is the text from the block's start on, and `before` the text that leads up to it. */
export function placementOf(block: string, before: string): Placement {
  if (unframed(before) === "") return "alone";
  return isInline(block, before) ? "inline" : "after-prose";
}
