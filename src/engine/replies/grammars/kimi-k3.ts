import { callOfPairs, GAP, type Grammar, NAME, tag } from "../grammar.ts";

const opening = (inside: string): string => String.raw`<\|open\|>${inside}<\|sep\|>`;
const closing = (name: string): string => String.raw`<\|close\|>${name}<\|sep\|>`;
const CALL = opening(String.raw`call tool="(?<tool>${NAME})"(?: index="\d{1,6}")?`);

export const kimiK3: Grammar = {
  family: "kimi",
  tags: [
    tag(["open"], `(?:${closing("response")}${GAP})?${opening("tools")}`),
    tag(["call"], `${CALL}${GAP}${opening('json type="object"')}`, { until: closing("json"), isJson: true }),
    tag(["call"], CALL),
    tag(["field"], opening(`argument key="(?<key>${NAME})" type="(?<type>[a-z]{1,10})"`), {
      until: closing("argument"),
    }),
    tag(["end"], closing("call")),
    tag(["close"], closing("tools")),
  ],
  readCall: (call, fields) =>
    callOfPairs(call, fields, ({ groups, body }) => ({ kind: groups.type === "string" ? "text" : "json", text: body })),
};
