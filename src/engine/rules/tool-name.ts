import type { RuleInfo } from "./rule.ts";

export const toolName: RuleInfo<"tool-name"> = {
  name: "tool-name",
  subject: "the call",
  cause: "came under another name",
  lesson: "use the tool's name exactly as it is offered",
  problem: "tool",
};
