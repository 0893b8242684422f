import { bracketed, type Family, GAP, type Grammar, tag, token, WHOLE_CALL, WORD } from "./family.ts";
import { readJsonCalls } from "./plain-calls.ts";

const START = token("message_model");
const END = token("end_message");
const INVOKE = token("content_invoke_tool_json");

/** Each call is a message. Its header may name the tool, and its body is JSON with `name` and `args`. */
const messages: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`(?:${START}(?<tool>${WORD})?)?${INVOKE}${GAP}(?=\{)`, bracketed("json", END)),
    tag([], END),
  ],
  read({ groups: { tool: inHeader }, body }) {
    const calls = readJsonCalls(body);
    return calls?.every(({ tool }) => tool === (inHeader ?? tool)) ? calls : undefined;
  },
};

export const inkling: Family = {
  name: "inkling",
  models: ["inkling"],
  lookalikes: "[a-z]inkling",
  markers: `${START}|${INVOKE}|${END}`,
  clues: ["<|"],
  callMarkup: ["content_invoke_tool"],
  grammars: [messages],
  framing: token("content_model_end_sampling"),
  reasoningTags: { open: `(?:${START})?${token("content_thinking")}`, close: END, needsOpener: true },
};
