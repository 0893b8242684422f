import type { Thought } from "../families/family.ts";
import { FAMILIES } from "../families/index.ts";
import { anyOf, Pattern } from "./pattern.ts";

// A server with no parser leaves more than calls in a reply's text: its reasoning, and the tokens around a message.

const THOUGHTS: readonly Thought[] = [
  { open: "<think>", close: "</think>" },
  ...FAMILIES.flatMap(({ thought }) => thought ?? []),
];

export const THOUGHT_START = new Pattern(anyOf(THOUGHTS.map(({ open }) => open)));
export const THOUGHT_END = new Pattern(anyOf(THOUGHTS.map(({ close }) => close)));
/** The ends that need no start, because the prompt may have had it. */
export const LONE_THOUGHT_END = new Pattern(
  anyOf(THOUGHTS.map(({ close, needsOpener }) => (needsOpener ? undefined : close))),
);
export const FRAMING = new Pattern(anyOf([...FAMILIES.map(({ framing }) => framing), THOUGHT_END.source]));

const ANY_FRAMING = new RegExp(FRAMING.source, "g");

/** What a text says: it has no framing token, and no white space at its ends. */
export function unframed(text: string): string {
  return text.replace(ANY_FRAMING, "").trim();
}
