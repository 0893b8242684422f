import { callOfPairs, type Family, GAP, type Grammar, NAME, tag } from "./family.ts";
import { glm } from "./glm.ts";

/** Released models add a suffix to the name of every tag, as in `<tool_call:opensource>`. */
const SUFFIX = String.raw`(?::\w{1,24})?`;
const opening = (name: string): string => `<${name}${SUFFIX}>`;
const closing = (name: string): string => `</${name}${SUFFIX}>`;
const TOOL = String.raw`(?<tool>\w[\w.:/-]{0,200})`;
/** Hy3 ends the tool's name with a separator, and Hy4 has none. */
const AFTER_NAME = String.raw`(?:${opening("tool_sep")}|${GAP}(?=${opening("arg_key")})|[\r\n]{0,4}(?=${closing("tool_call")}))`;

const pairs: Grammar = {
  tags: () => [
    tag(["open", "call"], `(?:${opening("tool_calls")}${GAP})?${opening("tool_call")}${TOOL}${AFTER_NAME}`),
    tag(["field"], `${opening("arg_key")}(?<key>${NAME})${closing("arg_key")}${GAP}${opening("arg_value")}`, {
      until: closing("arg_value"),
    }),
    tag(["end"], closing("tool_call")),
    tag(["close"], closing("tool_calls")),
  ],
  read: callOfPairs,
};

export const hunyuan: Family = {
  name: "hunyuan",
  models: ["hunyuan", "hy3", "hy4"],
  lookalikes: "[a-z]hy[34]",
  markers: `</?(?:arg_key|arg_value|tool_sep)${SUFFIX}>`,
  clues: ["arg_", "<tool_sep"],
  closers: ["tool_call"],
  callMarkup: ["<tool_call", "arg_key"],
  // With no wrapper, suffix or separator, a call is the same as GLM's.
  grammars: [pairs, ...glm.grammars],
  reasoningTags: { open: "<think:opensource>", close: "</think:opensource>" },
};
