// Tells from the prose before a block whether it stands where a template puts a call, or where a writer puts an example.
import { unframed } from "./framing.ts";

/**
 * Where a block stands in a reply. `inline`: as part of a sentence, list item, heading, table row or quotation, where
 * a writer puts an example and no template puts a call.
 */
export type Placement = "alone" | "after-prose" | "inline";

const ITEM_OR_ROW = /^\s*(?:(?:[-*+•]|\d{1,9}[.)]|#{1,6})\s|\|)/;
/** Templates put a call straight after the text, so it may share a line with a finished sentence. */
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs))[.!?:…。！？：][*_)]{0,4}$/;
/** A template joins such a token straight on to a word. A writer who quotes one puts a space or a mark before it. */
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
