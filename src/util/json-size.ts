import { closingQuote } from "./json-source.ts";

/** A parsed value takes about 100 bytes however short its text is, so a limit on bytes alone does not bound memory. */
export const MAX_JSON_VALUES = 1_000_000;

export const TOO_MANY_VALUES = `more than the limit of ${MAX_JSON_VALUES} JSON values`;

const [QUOTE, COMMA, OPEN_LIST, OPEN_OBJECT] = [34, 44, 91, 123];

/** Counts the commas and opening brackets outside strings, without parsing. The text need not be valid JSON. */
export function hasTooManyValues(text: string): boolean {
  if (text.length <= MAX_JSON_VALUES) return false;
  let values = 0;
  for (let at = 0; at < text.length && values <= MAX_JSON_VALUES; at++) {
    const code = text.charCodeAt(at);
    if (code === COMMA || code === OPEN_LIST || code === OPEN_OBJECT) values++;
    else if (code === QUOTE) at = closingQuote(text, at);
    if (at < 0) return false;
  }
  return values > MAX_JSON_VALUES;
}
