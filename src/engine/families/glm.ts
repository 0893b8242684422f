import { callOfPairs, type Family, GAP, type Grammar, NAME, tag, token } from "./family.ts";

/** With a space before the closing tag, the "name" is just a word between two tags that a sentence mentions. */
const BEFORE_END = String.raw`[\r\n]{0,4}(?=</tool_call>)`;

/** GLM 4.5 and 4.6 break the line between tags, and later models do not. */
const pairs: Grammar = {
  tags: () => [
    tag(
      ["open", "call"],
      String.raw`<tool_call>${GAP}(?<tool>\w[\w.:/-]{0,200})(?:${GAP}(?=<arg_key>|<tool_call>${NAME}</arg_key>)|${BEFORE_END})`,
    ),
    // GLM 5 sometimes opens a key with the call's own tag. The key's closing tag shows which was meant.
    tag(["field"], `<(?:arg_key|tool_call)>(?<key>${NAME})</arg_key>${GAP}<arg_value>`, { until: "</arg_value>" }),
    tag(["end", "close"], "</tool_call>"),
  ],
  read: callOfPairs,
};

export const glm: Family = {
  name: "glm",
  // Other models with GLM's template. GLM's own names come from the setting `grammarLeakModels`.
  models: ["ling", "laguna"],
  lookalikes: "[a-z]ling|ling[a-z]",
  markers: String.raw`</?arg_(?:key|value)\b>?|(?:^|/)arg_(?:key|value)>|\barg_(?:key|value)>$|</?arg_(?:ke?|v(?:a(?:lu?)?)?)?$`,
  clues: ["arg_"],
  closers: ["tool_call"],
  callMarkup: ["tool_call>", "arg_key"],
  grammars: [pairs],
  framing: `${token("observation", "user", "endoftext", "role_end")}|</assistant>`,
};
