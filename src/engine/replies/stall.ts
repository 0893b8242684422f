// Recognises a stall: a reply that stops with no answer and no call. A needless nudge can lose the answer, since some
// hosts print only the last reply. So one that ends in a full stop never counts: finished answers say "let me" too.

import type { Reply } from "../types.ts";
import { hasNoContent } from "./fragments.ts";
import { asksUser, type ReasoningPosition, withoutFraming } from "./prose.ts";

/** `limit`: the token limit was used up on reasoning or repetition. */
export type StallKind = "empty" | "reasoning" | "colon" | "limit";

/** The marks after the colon are those that may close emphasis. */
const LAST_COLON = /[:：]([*_]{0,3})$/;
/** Endings where the colon is part of a value: `fe80::`, `C:`, `https:`, `:tada:`. `test:unit:` holds no emoji. */
const VALUE = /(?:::|(?<![\w'’.-])(?:[A-Za-z]|https?):|(?<![A-Za-z\d:])(?::[\w+-]+:)+)$/;
/** A line of one word is a label, such as `Password:`, unless that word leads on to a step. */
const LABEL = /^[\s*_#>-]*(?!(?:next|now|first|then|finally|\w+ing)\b)[A-Za-z]+[*_]*:$/i;
/** A line of a form, with its value left blank. */
const BLANK_FIELD = /^[^:]{1,40}:\s*(?:_{2,}|\.{3,})\s*$/;
const LONGEST_PARAGRAPH = 2000;
/** Repetition is degenerate when a text ends in this many copies of one unit, which fill this many characters. */
const REPETITION = { copies: 6, characters: 160, longestUnit: 1000 };

function endsInRepetition(text: string): boolean {
  for (let unit = 1; unit <= REPETITION.longestUnit; unit++) {
    const span = Math.max(unit * REPETITION.copies, REPETITION.characters);
    if (span > text.length) break;
    if (text.endsWith(text.slice(-span, -unit))) return true;
  }
  return false;
}

/** Whether an answer ends in a colon that announces a step, and neither prompts the user nor belongs to a value. */
function endsInAnnouncement(answer: string): boolean {
  const paragraphs = answer.slice(-LONGEST_PARAGRAPH).split(/\n\s*\n/);
  const paragraph = paragraphs.at(-1) ?? "";
  const emphasis = LAST_COLON.exec(paragraph)?.[1];
  if (emphasis === undefined) return false;
  const lines = paragraph.slice(0, paragraph.length - emphasis.length).split("\n");
  const line = lines.pop() ?? "";
  // Marks that close no emphasis are the value, as in `origins:*`.
  if (!line.includes(emphasis) || VALUE.test(line.slice(-200)) || LABEL.test(line)) return false;
  return !lines.some((each) => BLANK_FIELD.test(each)) && !asksUser(paragraph);
}

/** For a reply that has no call, not even as text. `inline` is what the scanner found of reasoning in its content. */
export function findStall({ content, reasoning, cutOff }: Reply, inline: ReasoningPosition): StallKind | undefined {
  const { isOpen, wasUnopened, answerStart } = inline;
  const hasOwnReasoning = !!reasoning?.trim();
  // If the server has separated the reasoning, a lone closing tag is stray, and the text before it is answer too.
  const answer = isOpen ? "" : withoutFraming(content.slice(hasOwnReasoning && wasUnopened ? 0 : answerStart));
  const isEmpty = hasNoContent(answer);
  if (cutOff) return isEmpty || endsInRepetition(answer) ? "limit" : undefined;
  if (isEmpty) return hasOwnReasoning || isOpen || answerStart > 0 ? "reasoning" : "empty";
  return endsInAnnouncement(answer) ? "colon" : undefined;
}
