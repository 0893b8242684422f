import { PREFIX } from "../messages.ts";
import type { StallKind } from "../rules/stall.ts";
import { MarkdownPosition } from "./markdown.ts";
import type { SentReply } from "./outcome.ts";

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

export function findStall({ content, reasoning = "", cutOff }: SentReply): StallKind | undefined {
  const answer = content.trim();
  if (cutOff) return answer === "" ? "limit" : undefined;
  if (answer === "") return reasoning.trim() === "" ? "empty" : "reasoning";
  const ending = answer.slice(-200).replace(/[\s*_]+$/, "");
  if (!/[:：]$/.test(ending) || /(?<!\w):[\w+-]+:$/.test(ending)) return undefined;
  const position = new MarkdownPosition();
  for (const character of answer) position.advance(character);
  return position.isQuoted() ? undefined : "colon";
}
