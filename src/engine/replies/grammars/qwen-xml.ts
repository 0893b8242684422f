import { callOfPairs, type Grammar, NAME, tag } from "../grammar.ts";

/** Takes off the line breaks that put a value on lines of its own. Any others belong to the value. */
function withoutFraming(text: string): string {
  const lineBreak = text.startsWith("\r\n") ? "\r\n" : "\n";
  const inner = text.startsWith(lineBreak) ? text.slice(lineBreak.length) : text;
  return inner.endsWith(lineBreak) ? inner.slice(0, -lineBreak.length) : inner;
}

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
