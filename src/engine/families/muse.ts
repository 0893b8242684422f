import { callOfPairs, type Family, GAP, type Grammar, NAME, REST_OF_TAG, tag, token, WORD } from "./family.ts";

/** A message starts by naming its recipient. The prompt holds the first message's `<|start|>assistant`. */
const headerTo = (recipient: string): string => `(?:${token("start")}assistant )?to=${recipient}${token("message")}`;
/** What is sent to these is prose, whatever markup it holds. Any other recipient is a tool. */
const NOT_TOOLS: readonly unknown[] = ["user", "self", "commentary"];
const OPENER = "<atem:function_calls>";
const INVOKE = `<atem:invoke name="(?<tool>${NAME})">`;

const atem: Grammar = {
  tags: () => [
    tag(["open", "call"], `${headerTo(`(?<recipient>${WORD})`)}${GAP}(?:${OPENER}${GAP})?${INVOKE}`),
    tag(["open"], OPENER),
    tag(["call"], INVOKE),
    tag(["field"], `<atem:parameter name="(?<key>${NAME})">`, { until: "</atem:parameter>" }),
    tag(["end"], "</atem:invoke>"),
    tag(["close"], "</atem:function_calls>"),
    tag([], token("eom")),
  ],
  read(call, fields) {
    if (NOT_TOOLS.includes(call.groups.recipient)) return undefined;
    // The template gives a tool that has no namespace its own name as one.
    return callOfPairs(call, fields)?.map((each) => ({ ...each, tool: each.tool.replace(/^(.+)\.\1$/, "$1") }));
  },
};

export const muse: Family = {
  name: "muse",
  models: ["muse"],
  lookalikes: "[a-z]muse|muse[a-z]",
  markers: `</?atem:${REST_OF_TAG}`,
  clues: ["atem:"],
  callMarkup: ["atem:"],
  grammars: [atem],
  framing: token("eot"),
  reasoningTags: { open: headerTo("self"), close: token("eom"), needsOpener: true },
};
