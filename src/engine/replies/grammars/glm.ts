import { callOfPairs, GAP, type Grammar, NAME, tag } from "../grammar.ts";

/** GLM 4.5 and 4.6 break the line between tags, and later models do not. */
export const glm: Grammar = {
  family: "glm",
  tags: [
    tag(["open", "call"], String.raw`<tool_call>${GAP}(?<tool>[\w.:/-]{1,200})${GAP}(?=<arg_key>|</tool_call>)`),
    tag(["field"], `<arg_key>(?<key>${NAME})</arg_key>${GAP}<arg_value>`, { until: "</arg_value>" }),
    tag(["end", "close"], "</tool_call>"),
  ],
  readCall: (call, fields) => callOfPairs(call, fields, ({ body }) => ({ kind: "untyped", text: body })),
};
