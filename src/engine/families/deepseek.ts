import type { Family, Grammar, Token, Value } from "./family.ts";
import { callOfJson, callOfPairs, GAP, json, NAME, REST_OF_TAG, tag } from "./family.ts";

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

const dsml: Grammar = {
  tags: () => [
    tag(["open"], `<${DSML}${BLOCK}>`),
    tag(["call", "end"], `${INVOKE} ?/>`),
    tag(["call", "end"], String.raw`${INVOKE} ?>${GAP}(?=\{)`, json(INVOKE_END)),
    tag(["call"], `${INVOKE} ?>`),
    tag(["field"], `<${DSML}parameter name="(?<key>${NAME})"(?: string="(?<isString>true|false)")? ?>`, {
      until: `</${DSML}parameter>`,
    }),
    tag(["end"], INVOKE_END),
    tag(["close"], `</${DSML}${BLOCK}>`),
  ],
  read: (call, fields) => callOfPairs(call, fields, readValue),
};

const CALL = "<｜tool▁call▁begin｜>";
const CALL_END = "<｜tool▁call▁end｜>";
const SEPARATOR = "<｜tool▁sep｜>";
const FENCE = "```";

/** The tokens that came before DSML. V3 and R1 fence the arguments, and V3.1 does not. */
const v3: Grammar = {
  tags: () => [
    tag(["open"], "<｜tool▁calls▁begin｜>"),
    tag(["call", "end"], String.raw`${CALL}function${SEPARATOR}(?<tool>${NAME})\n${FENCE}json`, json(FENCE + CALL_END)),
    tag(["call", "end"], String.raw`${CALL}(?<tool>${NAME})${SEPARATOR}${GAP}(?=\{)`, json(CALL_END)),
    tag(["close"], "<｜tool▁calls▁end｜>"),
  ],
  read: callOfJson,
};

export const deepseek: Family = {
  name: "deepseek",
  models: ["deepseek"],
  markers: `</?(?:[｜|] ?){1,2}(?:DSML ?[｜|]|tool▁)${REST_OF_TAG}`,
  clues: ["DSML", "tool▁"],
  closers: ["parameter", "invoke"],
  callMarkup: ["DSML", "tool▁call"],
  grammars: [dsml, v3],
  framing: "<｜end▁of▁sentence｜>",
};
