import { refuse } from "../refusal.ts";
import type { Token } from "./tokens.ts";

/** Turns Python's tuples into lists. The brackets of `tokens` are known to match. */
export function tuplesAsLists(tokens: readonly Token[]): Token[] {
  const hasComma: boolean[] = [];
  return tokens.map((token, at) => {
    if (token.kind !== "punctuation") return token;
    if ("{[(".includes(token.text)) hasComma.push(false);
    if (token.text === ",") hasComma[hasComma.length - 1] = true;
    const isTuple = "}])".includes(token.text) && (hasComma.pop() || tokens[at - 1]?.text === "(");
    if (token.text === ")" && !isTuple)
      refuse("syntax", "a value is in parentheses. Send it without them, or as a list");
    return { ...token, text: token.text.replace("(", "[").replace(")", "]") };
  });
}
