// Recognises the parts of a reply's text that are not its answer: reasoning, and framing tokens such as `<|im_end|>`.
import { FAMILIES, REASONING_TAGS } from "../families/index.ts";
import { anyOf, type Match, Pattern } from "./grammar.ts";
import type { MarkdownPosition } from "./markdown.ts";

/** The tokens that end a message or its reasoning. A server that misses a call may print them too. */
export const FRAMING = new Pattern(
  anyOf([...FAMILIES.map(({ framing }) => framing), ...REASONING_TAGS.map(({ close }) => close)]),
);

const ANY_FRAMING = new RegExp(FRAMING.source, "g");
const LAST_FRAMING = new RegExp(String.raw`${FRAMING.source}\s*$`);

/** A text without its framing tokens, trimmed. */
export function unframed(text: string): string {
  return text.replace(ANY_FRAMING, "").trim();
}

/** A text without the framing token that ends it, if one does. */
export function withoutLastFraming(text: string): string {
  return text.replace(LAST_FRAMING, "");
}

const START = new Pattern(anyOf(REASONING_TAGS.map(({ open }) => open)));
const END = new Pattern(anyOf(REASONING_TAGS.map(({ close }) => close)));
const LONE_END = new Pattern(anyOf(REASONING_TAGS.map(({ close, needsOpener }) => (needsOpener ? undefined : close))));

/** Tracks reasoning at the start of a reply's text, where a server leaves it if it has no reasoning parser. */
export class ReasoningPosition {
  /** Where the text after the reasoning starts. */
  answerStart = 0;
  /** Whether the reasoning had only a closing tag, as happens when the prompt ends in the opening one. */
  wasUnopened = false;
  /** `possible` until a tag shows whether the text starts with reasoning. */
  private state: "possible" | "open" | "over" = "possible";

  get isOpen(): boolean {
    return this.state === "open";
  }

  /** Matches the tag that opens reasoning. After prose the tag is only an example, and so is its closing tag. */
  takeStart(text: string, at: number, followsProse: boolean): Match {
    const mayStart = this.state === "possible" || (this.state === "over" && !followsProse);
    const match = mayStart ? START.matchAt(text, at) : undefined;
    if (match === undefined || match === "unfinished") return match;
    this.state = followsProse ? "over" : "open";
    return followsProse ? undefined : match;
  }

  matchEnd(text: string, at: number, markdown: MarkdownPosition): Match {
    if (this.isOpen) return END.matchAt(text, at);
    const mayEnd = this.state === "possible" && !markdown.isQuoted() && !markdown.isMidSentence();
    return mayEnd ? LONE_END.matchAt(text, at) : undefined;
  }

  end(answerStart: number): void {
    this.wasUnopened ||= !this.isOpen;
    this.state = "over";
    this.answerStart = answerStart;
  }
}
