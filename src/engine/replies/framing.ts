import { FAMILIES } from "../families/index.ts";
import { anyOf, Pattern } from "./pattern.ts";

/** The tokens that end a message or its reasoning. A server that misses a call may print them too. */
export const FRAMING = new Pattern(anyOf(FAMILIES.flatMap(({ framing, thought }) => [framing, thought?.close])));

const ANY_FRAMING = new RegExp(FRAMING.source, "g");

/** What a text says: it has no framing token, and no white space at its ends. */
export function unframed(text: string): string {
  return text.replace(ANY_FRAMING, "").trim();
}
