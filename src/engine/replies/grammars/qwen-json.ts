import { GAP, type Grammar, tag } from "../grammar.ts";
import { readJsonCall } from "../json-call.ts";

export const qwenJson: Grammar = {
  family: "qwen",
  tags: [
    tag(["open", "call", "end", "close"], String.raw`<tool_call>${GAP}(?=\{)`, { until: "</tool_call>", isJson: true }),
  ],
  readCall: ({ body }) => readJsonCall(body),
};
