import { GAP, type Grammar, NAME, tag } from "../grammar.ts";

const token = (words: string): string => `<｜${words.replaceAll(" ", "▁")}｜>`;
const CALL = token("tool call begin");
const SEPARATOR = token("tool sep");
const FENCE = "```";

/** The tokens that came before DSML. V3 and R1 fence the arguments, and V3.1 does not. */
export const deepseekV3: Grammar = {
  family: "deepseek",
  tags: [
    tag(["open"], token("tool calls begin")),
    tag(["call", "end"], String.raw`${CALL}function${SEPARATOR}(?<tool>${NAME})\n${FENCE}json`, {
      until: `${FENCE}${token("tool call end")}`,
      isJson: true,
    }),
    tag(["call", "end"], String.raw`${CALL}(?<tool>${NAME})${SEPARATOR}${GAP}(?=\{)`, {
      until: token("tool call end"),
      isJson: true,
    }),
    tag(["close"], token("tool calls end")),
  ],
  readCall: ({ groups, body }) => ({ tool: groups.tool ?? "", arguments: body.trim() }),
};
