import type { RuleInfo } from "./rule.ts";

export const pathSpelling: RuleInfo<"path-spelling"> = {
  name: "path-spelling",
  cause: "was spelt differently from the file's name",
  lesson: "copy a file's name exactly, with its spaces and quote marks",
  problem: "value",
  editsText: true,
};
