import type { RuleInfo } from "./rule.ts";

export const leakedCall: RuleInfo<"leaked-call"> = {
  name: "leaked-call",
  subject: "the call",
  cause: "came as text",
  lesson: "send a real tool call, not text",
  problem: "syntax",
};
