import { GAP, type Grammar, NAME, tag } from "../grammar.ts";

const token = (name: string): string => String.raw`<\|${name}\|>`;

export const kimi: Grammar = {
  family: "kimi",
  tags: [
    tag(["open"], token("tool_calls?_section_begin")),
    tag(["call", "end"], `${token("tool_call_begin")}${GAP}(?<id>${NAME})${GAP}${token("tool_call_argument_begin")}`, {
      until: token("tool_call_end"),
      isJson: true,
    }),
    tag(["close"], token("tool_calls?_section_end")),
  ],
  /** The id is `functions.NAME:INDEX`. */
  readCall: ({ groups: { id = "" }, body }) => ({
    tool: id.trim().replace(/^functions\.|:\d+$/g, ""),
    arguments: body.trim(),
  }),
};
