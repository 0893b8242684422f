import { GAP, type Grammar, tag } from "../grammar.ts";

const token = (name: string): string => String.raw`<\|${name}\|>`;
/** `functions.NAME:INDEX` */
const ID = String.raw`(?<id>[^<>\s]{1,200})`;

export const kimiK2: Grammar = {
  family: "kimi",
  tags: [
    tag(["open"], token("tool_calls?_section_begin")),
    tag(["call", "end"], `${token("tool_call_begin")}${GAP}${ID}${GAP}${token("tool_call_argument_begin")}`, {
      until: token("tool_call_end"),
      isJson: true,
    }),
    tag(["close"], token("tool_calls?_section_end")),
  ],
  readCall: ({ groups: { id = "" }, body }) => ({
    tool: id.replace(/^functions\.|:\d+$/g, ""),
    arguments: body.trim(),
  }),
};
