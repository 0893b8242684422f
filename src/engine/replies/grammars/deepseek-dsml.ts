import { callOfPairs, GAP, type Grammar, NAME, type Token, tag, type Value } from "../grammar.ts";

/** V4.1 puts a space after the token. Some providers double its bars, or print them in ASCII. */
const DSML = " ?[｜|]{1,2} ?DSML ?[｜|]{1,2} ?";
/** V3.2, V4 and V4.1, in that order. */
const BLOCK = "(?:function_calls|tool_calls|calls)";
const INVOKE = `<${DSML}invoke name="(?<tool>${NAME})"`;
const INVOKE_END = `</${DSML}invoke>`;

function readValue({ groups: { isString }, body }: Token): Value {
  if (isString === undefined) return { kind: "untyped", text: body };
  return { kind: isString === "true" ? "text" : "json", text: body };
}

export const deepseekDsml: Grammar = {
  family: "deepseek",
  tags: [
    tag(["open"], `<${DSML}${BLOCK}>`),
    tag(["call", "end"], `${INVOKE} ?/>`),
    tag(["call", "end"], String.raw`${INVOKE} ?>${GAP}(?=\{)`, { until: INVOKE_END, isJson: true }),
    tag(["call"], `${INVOKE} ?>`),
    tag(["field"], `<${DSML}parameter name="(?<key>${NAME})"(?: string="(?<isString>true|false)")? ?>`, {
      until: `</${DSML}parameter>`,
    }),
    tag(["end"], INVOKE_END),
    tag(["close"], `</${DSML}${BLOCK}>`),
  ],
  readCall: (call, fields) => callOfPairs(call, fields, readValue),
};
