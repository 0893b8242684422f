import { callOfPairs, GAP, type Grammar, NAME, tag } from "../grammar.ts";

/** With a space here, the "name" is a word between two tags that a sentence mentions. */
const BEFORE_END = String.raw`[\r\n]{0,4}(?=</tool_call>)`;

/** GLM 4.5 and 4.6 break the line between tags, and later models do not. */
export const glm: Grammar = {
  family: "glm",
  tags: [
    tag(["open", "call"], String.raw`<tool_call>${GAP}(?<tool>\w[\w.:/-]{0,200})(?:${GAP}(?=<arg_key>)|${BEFORE_END})`),
    tag(["field"], `<arg_key>(?<key>${NAME})</arg_key>${GAP}<arg_value>`, { until: "</arg_value>" }),
    tag(["end", "close"], "</tool_call>"),
  ],
  readCall: (call, fields) => callOfPairs(call, fields, ({ body }) => ({ kind: "untyped", text: body })),
};
