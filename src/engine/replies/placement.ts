import { unframed } from "./framing.ts";

/**
 * Where a block stands in a reply. `inline`: as part of a sentence, list item, heading, table row or quotation, where
 * a writer puts an example and no template puts a call.
 */
export type Placement = "alone" | "after-prose" | "inline";

const ITEM_OR_ROW = /^\s*(?:(?:[-*+•]|\d{1,9}[.)]|#{1,6})\s|\|)/;
/** Templates put a call straight after the text, so it may share a line with a finished sentence. */
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs))[.!?:…。！？：][*_)]{0,4}$/;
const LONGEST_ENDING = 16;
const QUOTED_LINE = /^\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?>/;

function isInline(before: string): boolean {
  const lines = before.split("\n");
  const line = lines.pop() ?? "";
  const words = unframed(line);
  if (ITEM_OR_ROW.test(line) || (words !== "" && !SENTENCE_END.test(words.slice(-LONGEST_ENDING)))) return true;
  // In Markdown, a quotation goes on to the end of its paragraph.
  const paragraph = lines.slice(lines.findLastIndex((each) => each.trim() === "") + 1);
  return paragraph.some((each) => QUOTED_LINE.test(each));
}

/** `before` is the text that leads up to the block. */
export function placementAfter(before: string): Placement {
  if (unframed(before) === "") return "alone";
  return isInline(before) ? "inline" : "after-prose";
}
