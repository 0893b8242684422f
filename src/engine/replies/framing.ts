// Tokens such as `<|im_end|>` frame a message, and are no part of what it says.
import { FAMILIES, THOUGHTS } from "../families/index.ts";
import { anyOf, Pattern } from "./pattern.ts";

/** The tokens that end a message or its reasoning. A server that misses a call may print them too. */
export const FRAMING = new Pattern(
  anyOf([...FAMILIES.map(({ framing }) => framing), ...THOUGHTS.map(({ close }) => close)]),
);

const ANY_FRAMING = new RegExp(FRAMING.source, "g");
const LAST_FRAMING = new RegExp(String.raw`${FRAMING.source}\s*$`);

/** What a text says: it has no framing token, and no white space at its ends. */
export function unframed(text: string): string {
  return text.replace(ANY_FRAMING, "").trim();
}

/** A text without the framing token that ends it, if one does. */
export function withoutLastFraming(text: string): string {
  return text.replace(LAST_FRAMING, "");
}
