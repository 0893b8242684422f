import { tryParse } from "../../util/values.ts";
import type { Family, Grammar, Token } from "./family.ts";
import { callOfPairs, GAP, json, NAME, REST_OF_TAG, tag, token, WHOLE_CALL } from "./family.ts";
import { readJsonCalls } from "./plain-calls.ts";

const FIELD_TAG = /<parameter=[^<>"\n]{1,200}>|<\/parameter>/;

/** Takes off the line breaks that put a value on lines of its own. Any others belong to the value. */
export function withoutOwnLines(text: string): string {
  const lineBreak = text.startsWith("\r\n") ? "\r\n" : "\n";
  const inner = text.startsWith(lineBreak) ? text.slice(lineBreak.length) : text;
  return inner.endsWith(lineBreak) ? inner.slice(0, -lineBreak.length) : inner;
}

/** Up to Qwen 3, a field's tags count wherever they stand, so a value that holds one is damaged. */
export function holdsFieldTag({ body }: Token): boolean {
  return FIELD_TAG.test(body);
}

export const qwenJson: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, `<tool_call>${GAP}(?=[{[])`, {
      ...json("</tool_call>"),
      isComplete: (text) => tryParse(text) !== undefined,
    }),
    tag(["close"], "</tool_call>"),
  ],
  read: ({ body }) => readJsonCalls(body),
};

export const qwenXml: Grammar = {
  tags: () => [
    tag(["open"], "<tool_call>"),
    tag(["call"], `<function=(?<tool>${NAME})>`),
    // Where a value has lines of its own, a closing tag with more words after it may be a part of the value.
    tag(["field"], String.raw`<parameter=(?<key>${NAME})>(?=\r?\n)`, {
      until: String.raw`</parameter>(?=[ \t]{0,8}[\r\n<])`,
    }),
    tag(["field"], `<parameter=(?<key>${NAME})>`, { until: "</parameter>" }),
    tag(["end"], "</function>"),
    tag(["close"], "</tool_call>"),
    // This tag is not in the template, but newer models write it after a whole call.
    tag([], "</function_invocation>"),
  ],
  read: (call, fields) =>
    fields.some(holdsFieldTag)
      ? undefined
      : callOfPairs(call, fields, ({ body }) => ({ kind: "untyped", text: withoutOwnLines(body) })),
};

export const qwen: Family = {
  name: "qwen",
  models: ["qwen", "qwq", "nemotron", "granite", "hermes", "step"],
  lookalikes: String.raw`hermes(?:[-_ ]?agent|/)|[a-z]step|step(?!fun|[-_ ]?[0-9])|(?:qwen/)?qwen-?4(?!\d*b)`,
  markers: `<(?:function|parameter)=${REST_OF_TAG}|</(?:function|parameter)$`,
  clues: ["<function=", "<parameter=", "</function", "</parameter"],
  // The last two are not in the template, but newer models write them.
  closers: ["parameter", "function", "tool_call", "invoke", "function_invocation"],
  callMarkup: ["tool_call>", "<function="],
  grammars: [qwenJson, qwenXml],
  framing: token("im_end", "endoftext", "end_of_text"),
  reasoningTags: { open: "<think>", close: "</think>" },
};
