// Splits a reply's text into reasoning, prose and blocks of tags, as it streams in.

import { getOrInsert } from "../../util/values.ts";
import { anyOf, type Body, type Grammar, Pattern, type Tag, type Token } from "../families/family.ts";
import { FAMILIES } from "../families/index.ts";
import { bare } from "../families/plain-calls.ts";
import { MarkdownPosition } from "./markdown.ts";
import { FRAMING, ReasoningPosition } from "./prose.ts";

/** A run of one grammar's tags, with nothing but white space between them. */
export interface Block {
  grammar: Grammar;
  tags: readonly Tag[];
  start: number;
  tokens: Token[];
  /** Whether nothing but reasoning came before it. */
  startsAnswer: boolean;
  startsMidSentence: boolean;
  /** Whether the line before it ends in a quoted tag, which may be its own opener. */
  followsQuotedTag: boolean;
}

/** The grammars of all families. A reply is searched for each, since the model's family may be unknown. */
export const GRAMMARS: readonly Grammar[] = [...new Set(FAMILIES.flatMap(({ grammars }) => grammars))];

/** Every tag that can start a block. */
const OPENINGS = [...GRAMMARS, bare].flatMap((grammar) => {
  const tags = grammar.tags();
  return tags
    .filter(({ roles, onlyContinues }) => !onlyContinues && (roles.includes("open") || roles.includes("call")))
    .map((tag) => ({ grammar, tags, tag }));
});
export const OPENER = new Pattern(
  anyOf(OPENINGS.map(({ grammar, tag }) => (grammar.isBare ? undefined : tag.pattern.source))),
);
const BARE_OPENINGS = OPENINGS.filter(({ grammar }) => grammar.isBare);
const OUTER_OPENINGS = OPENINGS.filter(({ grammar, tag }) => !grammar.isBare && tag.roles.includes("open"));
const TAG_STARTS = "<[]{";
const SPACE = /\s/;
/** Stands for a tag and its body when the Markdown around them is tracked. */
const PLACEHOLDER = "\ufffc";

/**
 * Finds a text's blocks, and the reasoning that it starts with. It takes linear time, and gives the same result however
 * the text is split into pieces.
 */
export class BlockScanner {
  /** The block that reaches the end of the text so far. */
  block: Block | undefined;
  /** The blocks before it, from the end of the reasoning on. */
  earlier: Block[] = [];
  markdown = new MarkdownPosition();
  readonly inlineReasoning = new ReasoningPosition();
  /** The end of the text, which cannot be read until more comes. */
  unread = "";
  /** The body of the block's last tag, while it is open. */
  body: BodyReader | undefined;
  /** Where `unread` starts in the whole text. */
  private offset = 0;
  private isBlank = true;
  /** Where the reasoning ended, if directly after the block. The block then counts only if no answer follows. */
  private reasoningEnd: number | undefined;

  /**
   * How much of the text is safe to show, because no call will be taken out of it. Bare calls after prose never are.
   */
  get settled(): number {
    const { block } = this;
    return block && (block.startsAnswer || !block.grammar.isBare) ? block.start : this.offset;
  }

  push(piece: string): void {
    const text = this.unread + piece;
    let at = 0;
    while (at < text.length) {
      const next = this.step(text, at);
      if (next === undefined) break;
      at = next;
    }
    this.offset += at;
    this.unread = text.slice(at);
  }

  /** Each step gives the position that it reached, or `undefined` when it needs more text. */
  private step(text: string, at: number): number | undefined {
    if (this.body) return this.readBody(this.body, text, at);
    const character = text.charAt(at);
    if (!SPACE.test(character)) {
      if (this.block) return this.continueBlock(this.block, text, at);
      const mayBeTag = this.isBlank || TAG_STARTS.includes(character);
      const end = mayBeTag ? (this.readReasoningTag(text, at) ?? this.openBlock(text, at)) : undefined;
      if (end !== undefined) return end === "unfinished" ? undefined : end;
      this.isBlank = false;
    }
    this.markdown.advance(character);
    return at + 1;
  }

  private readReasoningTag(text: string, at: number): number | "unfinished" | undefined {
    const start = this.inlineReasoning.takeStart(text, at, !this.isBlank);
    const match = start ?? this.inlineReasoning.matchEnd(text, at, this.markdown);
    if (match === undefined || match === "unfinished") return match;
    const end = at + match[0].length;
    if (!start) this.startAnswer(this.offset + end);
    return end;
  }

  private startAnswer(start: number): void {
    this.block = this.reasoningEnd = undefined;
    this.earlier = [];
    this.markdown = new MarkdownPosition();
    this.inlineReasoning.end(start);
    this.isBlank = true;
  }

  private openBlock(text: string, at: number): number | "unfinished" | undefined {
    const { markdown } = this;
    if (markdown.isQuoted()) return undefined;
    for (const { grammar, tags, tag } of OPENER.matchAt(text, at) ? OPENINGS : BARE_OPENINGS) {
      const match = grammar.isBare && !markdown.isLineBlank ? undefined : tag.pattern.matchAt(text, at);
      if (match === "unfinished") return match;
      if (!match) continue;
      this.block = {
        grammar,
        tags,
        start: this.offset + at,
        tokens: [],
        startsAnswer: this.isBlank,
        startsMidSentence: markdown.isMidSentence(),
        followsQuotedTag: markdown.followsQuotedTag(),
      };
      this.isBlank = false;
      return this.take(this.block, tag, match);
    }
    return undefined;
  }

  private continueBlock(block: Block, text: string, at: number): number | undefined {
    // `<tool_call>` opens several grammars, so where it is doubled, only the second one shows which this is.
    const isLoneOpener = block.tokens.length === 1 && block.tokens[0]?.tag.roles.join() === "open";
    for (const { grammar, tags, tag } of isLoneOpener && this.reasoningEnd === undefined ? OUTER_OPENINGS : []) {
      const match = tag.pattern.matchAt(text, at);
      if (match === "unfinished") return undefined;
      if (match) return this.take(Object.assign(block, { grammar, tags }), tag, match);
    }
    for (const tag of this.reasoningEnd === undefined ? block.tags : []) {
      const match = tag.pattern.matchAt(text, at);
      if (match === "unfinished") return undefined;
      if (match) return this.take(block, tag, match);
    }
    const framing = FRAMING.matchAt(text, at);
    if (framing === "unfinished") return undefined;
    if (framing) {
      const end = at + framing[0].length;
      if (Array.isArray(this.inlineReasoning.matchEnd(text, at, this.markdown)))
        this.reasoningEnd ??= this.offset + end;
      return end;
    }
    this.earlier.push(block);
    this.block = undefined;
    if (this.reasoningEnd !== undefined) this.startAnswer(this.reasoningEnd);
    return at;
  }

  private take(block: Block, tag: Tag, match: RegExpExecArray): number {
    const [start, end] = [match.index, match.index + match[0].length];
    const groups = match.groups ?? {};
    block.tokens.push({ tag, groups, body: "", start: this.offset + start, end: this.offset + end });
    this.body = tag.body && new BodyReader(tag.body);
    this.markdown.advance(PLACEHOLDER);
    return end;
  }

  private readBody(body: BodyReader, text: string, at: number): number | undefined {
    const end = body.read(text, at);
    const token = this.block?.tokens.at(-1);
    if (token && end !== undefined) [token.body, token.end] = [body.text, this.offset + end];
    if (body.isClosed) this.body = undefined;
    return end;
  }
}

/** No closing tag or quote is longer. */
const LONGEST_STOP = 40;

const literal = (text: string): string => text.replace(/[|\\]/g, "\\$&");
const patterns = new Map<string, RegExp>();

function patternOf(parts: readonly (string | undefined)[]): RegExp {
  const source = parts.filter(Boolean).join("|");
  return getOrInsert(patterns, source, () => new RegExp(source, "gs"));
}

/** Finds where a tag's body ends, in text that comes piece by piece. */
class BodyReader {
  text = "";
  isClosed = false;
  private quote: string | undefined;
  private depth = 0;
  private readonly stops: RegExp;
  private stopsInString: RegExp | undefined;

  constructor(private readonly body: Body) {
    const { until, quotes = [], isBracketed, hasEscapes } = body;
    const ends = [until && `(${until})`, isBracketed && String.raw`[[\]{}]`];
    this.stops = patternOf([...ends, hasEscapes && String.raw`\\.`, ...quotes.map(literal)]);
  }

  /** Gives the position that it reached, or `undefined` when it needs more text. */
  read(text: string, at: number): number | undefined {
    const stops = this.stopsInString ?? this.stops;
    stops.lastIndex = at;
    const stop = stops.exec(text);
    const end = stop ? stops.lastIndex : text.length - LONGEST_STOP;
    if (end <= at || (stop && this.mayBeLongerQuote(text, stop.index))) return undefined;
    const isClosingTag = stop?.[1] !== undefined;
    this.text += text.slice(at, isClosingTag ? stop.index : end);
    if (isClosingTag) this.isClosed = true;
    else if (stop) this.pass(stop[0]);
    return end;
  }

  private mayBeLongerQuote(text: string, at: number): boolean {
    const isStart = (quote: string): boolean => text.length - at < quote.length && quote.startsWith(text.slice(at));
    return this.quote === undefined && !!this.body.quotes?.some(isStart);
  }

  private pass(stop: string): void {
    if (stop === this.quote) this.quote = this.stopsInString = undefined;
    else if (this.body.quotes?.includes(stop)) {
      this.quote = stop;
      this.stopsInString = patternOf([this.body.hasEscapes && String.raw`\\.`, literal(stop)]);
    } else if (stop === "[" || stop === "{") this.depth++;
    else if (stop === "]" || stop === "}") this.isClosed = --this.depth === 0;
  }
}

/** Several times what any model writes in one reply. A longer text is passed on as it is. */
export const MAX_REPLY_LENGTH = 4 * 1024 * 1024;

/** Passes a streamed text on as it comes, and holds back only the part that may turn out to be a call. */
export class Holdback {
  private readonly scanner = new BlockScanner();
  private text = "";
  private shown = 0;

  /** Whether the text so far ends inside a call's tags. */
  get isInCall(): boolean {
    return this.scanner.block !== undefined;
  }

  /** Whether the text so far ends inside a block of code or a quotation. */
  get isInCode(): boolean {
    return this.scanner.markdown.isLineQuoted();
  }

  /** Takes the next piece, and gives the text that may be shown now. */
  push(piece: string): string {
    this.text += piece;
    if (this.shown + this.text.length > MAX_REPLY_LENGTH) return this.flush();
    this.scanner.push(piece);
    return this.release(this.scanner.settled - this.shown);
  }

  /** Gives back all that is held, unchanged. */
  flush(): string {
    return this.release(this.text.length);
  }

  private release(length: number): string {
    if (length <= 0) return "";
    const released = this.text.slice(0, length);
    this.text = this.text.slice(length);
    this.shown += length;
    return released;
  }
}
