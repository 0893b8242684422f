import { canonicalText, tryParse, unlessThrown } from "../util/values.ts";
import type { Call } from "./types.ts";

/** Numbers that parsing would round, so that two of them could become one. */
const LONG_NUMBER = /\d[\d.]{15,}|\d[eE][+-]?\d{3,}/g;

/** The same text for a call and its repeat, whatever the order of keys or the spacing. */
export function identityOf({ tool, arguments: text }: Call): string {
  const value = tryParse(text);
  const canonical = value === undefined ? undefined : unlessThrown(() => canonicalText(value));
  return `${tool}\n${canonical === undefined ? text : `${canonical} ${text.match(LONG_NUMBER)}`}`;
}
