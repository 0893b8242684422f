import type { RuleInfo } from "./rule.ts";

export const edit: RuleInfo<"edit"> = {
  name: "edit",
  cause: "differed from the file's text",
  lesson: "copy the old text from the file exactly",
  problem: "edit",
  editsText: true,
};
