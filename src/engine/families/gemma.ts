import { tryParse } from "../../util/values.ts";
import { type Family, type Grammar, tag, WHOLE_CALL, WORD } from "./family.ts";

/** Outside the delimiters: a JSON string, which stays as it is, a bare key, or Python's null. */
const BARE_WORD = /"[^"\\]*(?:\\.[^"\\]*)*"?|(?<=[{,]\s{0,64})([^\s"{}[\],:][^"{}[\],:]{0,200}):|\bNone\b/g;

function quoteWords(text: string): string {
  return text.replace(BARE_WORD, (word, key: string | undefined) => {
    if (key !== undefined) return `${JSON.stringify(key.trim())}:`;
    return word === "None" ? "null" : word;
  });
}

/** `call:NAME{key:value}`. A string stands between two delimiters, and nothing in it is escaped. */
function callsBetween(open: string, close: string, delimiter: string): Grammar {
  const asJson = (body: string): string | undefined => {
    const pieces = body.split(delimiter);
    const text = pieces.map((piece, index) => (index % 2 ? JSON.stringify(piece) : quoteWords(piece))).join("");
    return pieces.length % 2 === 0 || tryParse(text) === undefined ? undefined : text;
  };
  const body = { until: close, quotes: [delimiter], isComplete: (text: string) => asJson(text) !== undefined };
  const head = `call:(?<tool>${WORD}) ?`;
  return {
    tags: () => [
      tag(WHOLE_CALL, String.raw`(?:${open})?${open}${head}(?=\{)`, body),
      // Where the opener is lost, only the delimiter of a string shows that this is a call.
      tag(WHOLE_CALL, String.raw`${head}(?=\{[^<>\n]{1,200}${delimiter.replaceAll("|", "\\|")})`, body),
      tag(["close"], close),
    ],
    read({ groups, body: written }) {
      const text = asJson(written.trim());
      return text === undefined ? undefined : [{ tool: groups.tool ?? "", arguments: text }];
    },
    remnant: String.raw`${open}(?=\w)|(?<![^\n])call:${WORD}\{`,
  };
}

const GEMMA_4 = callsBetween(String.raw`<\|tool_call>`, String.raw`<tool_call\|>`, '<|"|>');
const FUNCTION_GEMMA = callsBetween("<start_function_call>", "<end_function_call>", "<escape>");

const TEMPLATE = {
  callMarkup: ["|tool_call>", "tool_call|", "function_call>", "<escape>"],
  grammars: [GEMMA_4, FUNCTION_GEMMA],
  framing: String.raw`<\|tool_response>|<turn\|>|<start_function_response>|<end_of_turn>|<eos>`,
  reasoningTags: { open: String.raw`<\|channel>`, close: String.raw`<channel\|>` },
};

export const gemma: Family = {
  ...TEMPLATE,
  name: "gemma",
  models: ["gemma"],
  lookalikes: "function-?gemma",
  markers: String.raw`<\|\\?"(?:\|>?|$)|<\|tool_call>|<tool_call\|>`,
  clues: ["<|", "<tool_call|>"],
};

/** A family of its own, because for any other model `<escape>` may just mean the Escape key. */
export const functionGemma: Family = {
  ...TEMPLATE,
  name: "functiongemma",
  models: ["functiongemma", "function-gemma"],
  markers: "<escape>|<(?:start|end)_function_call>",
  clues: ["<escape>", "_function_call>"],
};
