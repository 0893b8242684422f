import type { RuleInfo } from "./rule.ts";

export const stall: RuleInfo<"stall"> = {
  name: "stall",
  subject: "the reply",
  cause: "ended with no answer and no call",
  lesson: "end a reply with a call or an answer",
  problem: "missing",
};

/** `limit`: the token limit was used up on reasoning or repetition. */
export type StallKind = "empty" | "reasoning" | "colon" | "limit";
