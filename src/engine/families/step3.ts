import { callOfPairs, type Family, GAP, type Grammar, NAME, REST_OF_TAG, tag } from "./family.ts";

const CALL = `(?:<｜tool_call_begin｜>${GAP}function${GAP}<｜tool_sep｜>${GAP})?`;

const steptml: Grammar = {
  tags: () => [
    tag(["open"], "<｜tool_calls_begin｜>"),
    tag(["call"], `${CALL}<steptml:invoke name="(?<tool>${NAME})">`),
    tag(["field"], `<steptml:parameter name="(?<key>${NAME})">`, { until: "</steptml:parameter>" }),
    tag(["end"], "</steptml:invoke>"),
    tag(["end"], "<｜tool_call_end｜>"),
    tag(["close"], "<｜tool_calls_end｜>"),
  ],
  read: callOfPairs,
};

/** Step 3.5 and later write Qwen's XML. */
export const step3: Family = {
  name: "step3",
  models: ["step3", "step-3"],
  lookalikes: String.raw`[a-z]step|step-?3[.p]?\d`,
  markers: `</?steptml:${REST_OF_TAG}|<｜tool_(?:calls?_(?:begin|end)|sep)｜>`,
  clues: ["steptml:", "<｜tool_"],
  callMarkup: ["steptml:"],
  grammars: [steptml],
};
