import { bracketed, GAP, type Grammar, tag, WHOLE_CALL, WORD } from "../replies/grammar.ts";
import { type Family, token } from "./family.ts";

const START = `${token("start")}assistant`;
const CHANNEL = `(?:${token("channel")}(?:commentary|analysis))?`;
const CONTENT_TYPE = `(?:${token("constrain")})? ?[a-z]{0,16} ?`;
/** The template puts the recipient before the channel, and the model mostly puts it after. */
const HEADER = `(?:${START})?${CHANNEL} ?to=(?:functions\\.)?(?<tool>${WORD}) ?${CHANNEL} ?${CONTENT_TYPE}${token("message")}`;
/** This token stops generation, so most servers leave it out. */
const CALL_END = token("call");

const messages: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`${HEADER}${GAP}(?=\{)`, bracketed("json", CALL_END)),
    tag(WHOLE_CALL, HEADER, { until: CALL_END, isComplete: (text) => /\n\*\*\* End Patch\s*$/.test(text) }),
    tag([], CALL_END),
  ],
  read: ({ groups, body }) => [{ tool: groups.tool ?? "", arguments: body, isRaw: !body.startsWith("{") }],
  trace: String.raw`\bto=functions\.|${token("channel")}\w+ to=`,
};

export const harmony: Family = {
  name: "harmony",
  models: ["gpt-oss", "gpt_oss", "gpt oss", "gptoss"],
  markers: token("start", "channel", "constrain", "message", "call", "end", "return"),
  clues: ["<|"],
  callMarkup: ["to=functions", "|channel|"],
  grammars: [messages],
  framing: `${token("end", "return")}|(?:${START})?${token("channel")}(?:final|commentary)${token("message")}`,
  reasoningTags: {
    open: `(?:${START})?${token("channel")}analysis${token("message")}`,
    close: token("end"),
    needsOpener: true,
  },
};
