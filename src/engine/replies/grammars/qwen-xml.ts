import { callOfPairs, type Grammar, NAME, tag, withoutFraming } from "../grammar.ts";

export const qwenXml: Grammar = {
  family: "qwen",
  tags: [
    tag(["open"], "<tool_call>"),
    tag(["call"], `<function=(?<tool>${NAME})>`),
    tag(["field"], `<parameter=(?<key>${NAME})>`, { until: "</parameter>" }),
    tag(["end"], "</function>"),
    tag(["close"], "</tool_call>"),
  ],
  readCall: (call, fields) =>
    callOfPairs(call, fields, ({ body }) => ({ kind: "untyped", text: withoutFraming(body) })),
};
