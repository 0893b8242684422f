import { callOfPairs, type Grammar, tag } from "../grammar.ts";

const nameAs = (group: string): string => String.raw`name=["']?(?<${group}>[^<>"'\n]{1,200})["']?`;

export const minimaxM2: Grammar = {
  family: "minimax",
  tags: [
    tag(["open"], "<minimax:tool_call>"),
    tag(["call"], `<invoke ${nameAs("tool")}>`),
    tag(["field"], `<parameter ${nameAs("key")}>`, { until: "</parameter>" }),
    tag(["end"], "</invoke>"),
    tag(["close"], "</minimax:tool_call>"),
  ],
  readCall: (call, fields) => callOfPairs(call, fields, ({ body }) => ({ kind: "untyped", text: body })),
};
