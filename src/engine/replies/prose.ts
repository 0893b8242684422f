// Reads the text around a reply's calls: its reasoning, its framing tokens such as `<|im_end|>`, whether its prose
// waits for the user, and whether it presents a block of tags as an example.
import { anyOf, type Match, Pattern } from "../families/family.ts";
import { FAMILIES, REASONING_TAGS } from "../families/index.ts";
import type { MarkdownPosition } from "./markdown.ts";

/** The tokens that end a message or its reasoning. A server that misses a call may print them too. */
export const FRAMING = new Pattern(
  anyOf([...FAMILIES.map(({ framing }) => framing), ...REASONING_TAGS.map(({ close }) => close)]),
);

const ANY_FRAMING = new RegExp(FRAMING.source, "g");
const LAST_FRAMING = new RegExp(String.raw`${FRAMING.source}\s*$`);

/** A text without its framing tokens, trimmed. */
export function withoutFraming(text: string): string {
  return text.replace(ANY_FRAMING, "").trim();
}

/** A text without the framing token that ends it, if one does. */
export function withoutLastFraming(text: string): string {
  return text.replace(LAST_FRAMING, "");
}

const REASONING_START = new Pattern(anyOf(REASONING_TAGS.map(({ open }) => open)));
const REASONING_END = new Pattern(anyOf(REASONING_TAGS.map(({ close }) => close)));
const LONE_END = new Pattern(anyOf(REASONING_TAGS.filter(({ needsOpener }) => !needsOpener).map(({ close }) => close)));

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
    const match = mayStart ? REASONING_START.matchAt(text, at) : undefined;
    if (match === undefined || match === "unfinished") return match;
    this.state = followsProse ? "over" : "open";
    return followsProse ? undefined : match;
  }

  matchEnd(text: string, at: number, markdown: MarkdownPosition): Match {
    if (this.isOpen) return REASONING_END.matchAt(text, at);
    const mayEnd = this.state === "possible" && !markdown.isQuoted() && !markdown.isMidSentence();
    return mayEnd ? LONE_END.matchAt(text, at) : undefined;
  }

  end(answerStart: number): void {
    this.wasUnopened ||= !this.isOpen;
    this.state = "over";
    this.answerStart = answerStart;
  }
}

const QUESTION_MARK = /\?(?=[\s"'”’)*_]|$)|[？¿؟]/;
const ADDRESSES_USER =
  /\b(?:(?:shall|should|may|can) (?:I|we)|(?:do|would|could|can|will|are|did) you|if you|(?:once|when|until|after) you|(?:tell|give|send) me|let me know|please|yes (?:or|\/) no|y\/n|yes\/no|(?:your|for|awaiting|pending|needs?) (?:approval|confirmation|permission|go-ahead)|your (?:answer|reply|choice|decision|input)|bitte|veuillez|por favor)\b|请(?!求)|吗|是否|ください|주세요|пожалуйста/i;
/** A last sentence that tells the user to do something, or asks without a question mark. */
const PROMPT =
  /(?:^|[.!:\n])[\s*_#>-]{0,8}(?:reply|respond|answer|enter|type|paste|choose|select|pick|confirm|approve|provide|specify|press|say|your|which|what|where|who|how)\b[^.!\n]{0,200}[.!]?$/i;

/** Whether prose waits for the user. The patterns are broad, since a false match only leaves the reply as it is. */
export function asksUser(prose: string): boolean {
  return QUESTION_MARK.test(prose) || ADDRESSES_USER.test(prose) || PROMPT.test(prose.trimEnd().slice(-250));
}

/**
 * Where a block stands in a reply. `inline` is inside a sentence, list item, heading, table row or quotation. Examples
 * stand there, but no template puts a call there.
 */
export type Placement = "alone" | "after-prose" | "inline";

const ITEM_OR_ROW = /^\s*(?:(?:[-*+•]|\d{1,9}[.)]|#{1,6})\s|\|)/;
/** Templates put a call straight after the text, so it may share a line with a finished sentence. */
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs))[.!?:…。！？：][*_)]{0,4}$/;
/** A template puts such a token directly after a word, while prose that quotes one leaves a space or punctuation. */
const SPECIAL_TOKEN = /^(?:<[|｜]|\[TOOL_CALLS\]|\]<\])/;
const WORD_END = /[\p{L}\p{N}]$/u;
const LONGEST_ENDING = 16;
const QUOTED_LINE = /^\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?>/;

function isInline(block: string, before: string): boolean {
  const lines = before.split("\n");
  const line = lines.pop() ?? "";
  const words = withoutFraming(line);
  const isJoinedByTemplate = SPECIAL_TOKEN.test(block) && WORD_END.test(line.slice(-2));
  const isMidSentence = words !== "" && !SENTENCE_END.test(words.slice(-LONGEST_ENDING)) && !isJoinedByTemplate;
  if (ITEM_OR_ROW.test(line) || isMidSentence) return true;
  // In Markdown, a quotation goes on to the end of its paragraph.
  const paragraph = lines.slice(lines.findLastIndex((each) => each.trim() === "") + 1);
  return paragraph.some((each) => QUOTED_LINE.test(each));
}

/** `block` is the text from the block's start on, and `before` the text that leads up to it. */
export function placementOf(block: string, before: string): Placement {
  if (withoutFraming(before) === "") return "alone";
  return isInline(block, before) ? "inline" : "after-prose";
}
