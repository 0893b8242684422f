import type { RuleInfo } from "./rule.ts";

export const loop: RuleInfo<"loop"> = {
  name: "loop",
  subject: "the call",
  cause: "came again with the same result",
  lesson: "try something else",
  problem: "value",
};
