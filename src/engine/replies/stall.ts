import { PREFIX } from "../fates.ts";
import type { StallKind } from "../rules/stall.ts";

const AUTOMATIC = `${PREFIX} This is an automatic message and approves nothing.`;
const CHOICE = "Stop if the task is done or waits for the user; otherwise go on with it";
const ENDINGS: Readonly<Record<StallKind, string>> = {
  empty: "was empty",
  reasoning: "had only reasoning",
  colon: "ended in a colon, with nothing after it",
  limit: "used up the token limit with no answer and no tool call",
};

export function nudgeOn(kind: StallKind): string {
  return `${AUTOMATIC} Your last reply ${ENDINGS[kind]}. ${CHOICE}${kind === "limit" ? ", and be brief" : ""}.`;
}

const ENDS_IN_COLON = /[:：][\s*_]*$/;
/** After a word or a colon, as in `npm run test:unit:`, it is no emoji. */
const ENDS_IN_EMOJI = /(?<![A-Za-z\d:])(?::[\w+-]+:)+[\s*_]*$/;
const LONGEST_ENDING = 200;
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

/** For a reply with no call and no attempt at one. `answer` is its text, less any reasoning and framing. */
export function findStall(answer: string, hasReasoning: boolean, cutOff: boolean): StallKind | undefined {
  if (cutOff) return answer === "" || endsInRepetition(answer) ? "limit" : undefined;
  if (answer === "") return hasReasoning ? "reasoning" : "empty";
  const ending = answer.slice(-LONGEST_ENDING);
  return ENDS_IN_COLON.test(ending) && !ENDS_IN_EMOJI.test(ending) ? "colon" : undefined;
}
