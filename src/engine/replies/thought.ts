import { THOUGHTS } from "../families/index.ts";
import type { MarkdownPosition } from "./markdown.ts";
import { anyOf, type Match, Pattern } from "./pattern.ts";

const START = new Pattern(anyOf(THOUGHTS.map(({ open }) => open)));
const END = new Pattern(anyOf(THOUGHTS.map(({ close }) => close)));
const LONE_END = new Pattern(anyOf(THOUGHTS.map(({ close, needsOpener }) => (needsOpener ? undefined : close))));

/** Follows the reasoning that a server with no parser for it leaves at the start of a reply's text. */
export class ThoughtPosition {
  /** Where the text after the reasoning starts. */
  answerStart = 0;
  /** Whether only a closing tag showed the reasoning, as it does where the prompt ends in the opening one. */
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
