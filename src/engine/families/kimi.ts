import type { Family, Grammar, Token } from "./family.ts";
import { bracketed, callOfPairs, GAP, json, NAME, REST_OF_TAG, tag, token } from "./family.ts";
import { readJsonCalls } from "./plain-calls.ts";

/** `functions.NAME:INDEX`. Where a client has changed its punctuation, only the names on offer can tell the tool. */
const ID = String.raw`(?<id>[^<>\s]{1,200})`;

const k2: Grammar = {
  tags: () => [
    tag(["open"], token("tool_calls?_section_begin")),
    tag(
      ["call", "end"],
      `${token("tool_call_begin")}${GAP}${ID}${GAP}${token("tool_call_argument_begin")}`,
      json(token("tool_call_end")),
    ),
    // K2.5 sometimes fills the section with a JSON list of calls.
    { ...tag(["call", "end"], String.raw`(?=\[${GAP}\{)`, bracketed("json")), onlyContinues: true },
    tag(["close"], token("tool_calls?_section_end")),
  ],
  read: ({ groups: { id }, body }) =>
    id === undefined
      ? readJsonCalls(body)
      : [{ tool: id.replace(/^(?:functions\.)?(.+):\d+$/, "$1"), arguments: body.trim() }],
};

const opening = (inside: string): string => String.raw`<\|open\|>${inside}<\|sep\|>`;
const closing = (name: string): string => String.raw`<\|close\|>${name}<\|sep\|>`;
/** The template escapes `&` and `"` in an attribute, and nothing else. */
const ATTRIBUTE = String.raw`[^"\n]{1,200}`;
const CALL = opening(String.raw`call tool="(?<tool>${NAME})"(?: index="\d{1,6}")?`);

function withPlainAttributes(found: Token): Token {
  const plain = Object.entries(found.groups).map(([name, text]) => [
    name,
    text?.replaceAll("&quot;", '"').replaceAll("&amp;", "&"),
  ]);
  return { ...found, groups: Object.fromEntries(plain) };
}

const k3: Grammar = {
  tags: () => [
    tag(["open"], `(?:${closing("response")}${GAP})?${opening("tools")}`),
    tag(["call"], `${CALL}${GAP}${opening('json type="object"')}`, json(closing("json"))),
    tag(["call"], CALL),
    tag(["field"], opening(`argument key="(?<key>${ATTRIBUTE})" type="(?<type>[a-z]{1,10})"`), {
      until: closing("argument"),
    }),
    tag(["end"], closing("call")),
    tag(["close"], closing("tools")),
  ],
  read: (call, fields) =>
    callOfPairs(withPlainAttributes(call), fields.map(withPlainAttributes), ({ groups, body }) => ({
      kind: groups.type === "string" ? "text" : "json",
      text: body,
    })),
};

export const kimi: Family = {
  name: "kimi",
  models: ["kimi", "moonshot"],
  markers: String.raw`<\|tool_call${REST_OF_TAG}|${token("open", "close")}(?:[^<>\n]{0,120}<\|sep\|>|\w{0,16})|<\|sep\|>`,
  clues: ["<|tool_call", "<|open|>", "<|close|>", "<|sep|>"],
  callMarkup: ["tool_call_begin", "section_begin|", "|sep|"],
  grammars: [k2, k3],
  framing: `${token("im_end", "end_of_msg")}|${opening("response")}|${closing("(?:response|message)")}`,
  reasoningTags: { open: opening("think"), close: closing("think") },
  callId: (tool, index) => `functions.${tool}:${index}`,
};
