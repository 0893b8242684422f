// Recognises a runaway: a model that writes one passage over and over, and would do so up to the token limit.
import { bordersOf } from "../edits/text.ts";

/** A text is a runaway once this many characters at its end are copies of one passage. */
const RUNAWAY_LENGTH = 8192;
/** Two or three copies of a longer passage may well be meant. */
const LONGEST_PASSAGE = RUNAWAY_LENGTH / 4;
/** A growing text is looked at again after this many characters. Each look costs the same, so the total is linear. */
const CHECK_EVERY = 1024;

/** Signs that a passage is data: brackets, columns, fields with no space between them, numbers, or base64. */
const DATA = /[{}[\]|\t<>=]|[,;]\S|^[\w+/]+$|^(?=\D*\d)\P{L}*$/u;

/** The shortest passage whose copies fill the end of the text. */
function repeatedPassage(text: string): string | undefined {
  const end = text.slice(-RUNAWAY_LENGTH);
  // Nearly every text is ruled out here, since its first words never come again.
  if (end.length < RUNAWAY_LENGTH || !end.includes(end.slice(0, 32), 1)) return undefined;
  const length = end.length - (bordersOf(end).at(-1) as number);
  return length <= LONGEST_PASSAGE ? end.slice(-length) : undefined;
}

/** The text with only the first copy of the passage that it ran away with. Any other text is returned as it is. */
export function withoutRunaway(text: string): string {
  const length = repeatedPassage(text)?.length;
  if (length === undefined) return text;
  let start = text.length - RUNAWAY_LENGTH;
  while (start > 0 && text[start - 1] === text[start - 1 + length]) start--;
  // The cut may fall between the two halves of an emoji.
  return text.slice(0, start + length).replace(/[\ud800-\udbff]$/, "");
}

/** Watches a text as it streams in. */
export class RunawayWatch {
  private end = "";
  private unchecked = 0;

  /** Takes the next piece. Returns the repeated passage if it is time to look and the text is a runaway. */
  push(piece: string): string | undefined {
    this.end += piece;
    this.unchecked += piece.length;
    if (this.unchecked < CHECK_EVERY) return undefined;
    this.unchecked = 0;
    this.end = this.end.slice(-RUNAWAY_LENGTH);
    return repeatedPassage(this.end);
  }
}

/** Whether copies of this passage look like rows or items, whose repetition may be meant. */
export function isData(passage: string): boolean {
  return DATA.test(passage + passage);
}
