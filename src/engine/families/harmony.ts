import { bracketed, type Family, GAP, type Grammar, tag, token, WHOLE_CALL, WORD } from "./family.ts";

const START = `${token("start")}assistant`;
const CHANNEL = `${token("channel")}(?:commentary|analysis)`;
const ANY_CHANNEL = `(?:${CHANNEL})?`;
const CONTENT_TYPE = `(?:${token("constrain")})? ?[a-z]{0,16} ?`;
/** The template puts the recipient before the channel, and the model mostly puts it after. */
const header = (before: string, after: string, namespace = String.raw`(?:functions\.)?`): string =>
  `(?:${START})?${before} ?to=${namespace}(?<tool>${WORD}) ?${after} ?${CONTENT_TYPE}${token("message")}`;
/** This token stops generation, so most servers leave it out. */
const CALL_END = token("call");

const RAW_BODY = { until: CALL_END, isComplete: (text: string) => /\n\*\*\* End Patch\s*$/.test(text) };

const messages: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`${header(ANY_CHANNEL, ANY_CHANNEL)}${GAP}(?=\{)`, bracketed("json", CALL_END)),
    // With neither a channel nor the namespace, plain text is Muse's answer `to=user`.
    tag(WHOLE_CALL, header(ANY_CHANNEL, ANY_CHANNEL, String.raw`functions\.`), RAW_BODY),
    tag(WHOLE_CALL, header(CHANNEL, ANY_CHANNEL), RAW_BODY),
    tag(WHOLE_CALL, header("", CHANNEL), RAW_BODY),
    tag([], CALL_END),
  ],
  read: ({ groups, body }) => [{ tool: groups.tool ?? "", arguments: body, isRaw: !body.startsWith("{") }],
  remnant: String.raw`\bto=functions\.|${token("channel")}\w+ to=`,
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
