import { type Body, type Grammar, type Tag, type Token, tag } from "./grammar.ts";
import { GRAMMARS } from "./grammars/index.ts";
import { MarkdownPosition } from "./markdown.ts";

/** A run of one grammar's tags, with nothing but white space between them. */
export interface Block {
  grammar: Grammar;
  start: number;
  tokens: Token[];
  startsMidSentence: boolean;
}

const OPENINGS = GRAMMARS.flatMap((grammar) =>
  grammar.tags.filter(({ roles }) => roles.includes("open") || roles.includes("call")).map((tag) => ({ grammar, tag })),
);
/** A server that misses a call may also print the token that ends the turn or the reasoning. */
const END_OF_TURN = tag(
  [],
  String.raw`<\|(?:im_end|endoftext|observation|end_of_msg)\|>|<\|close\|>message<\|sep\|>|<｜end▁of▁sentence｜>|\[e~\[|</(?:mm:)?think>`,
);
/** No body's closing tag is longer. */
const LONGEST_CLOSING = 40;
const SPACE = /\s/;

/**
 * Finds the block that ends a text. It reads each character a bounded number of times, and finds the same block
 * however the text is split into pieces.
 */
export class BlockScanner {
  /** The block that reaches the end of the text so far. */
  block: Block | undefined;
  /** Whether an earlier block broke off before its end. */
  sawDamage = false;
  readonly markdown = new MarkdownPosition();
  /** The end of the text, which cannot be read until more comes. */
  unread = "";
  /** Where `unread` starts in the whole text. */
  private offset = 0;
  private body: { token: Token; stops: RegExp; inString: boolean } | undefined;

  /** How much of the text can no longer be part of a block at its end. */
  get settled(): number {
    return this.block?.start ?? this.offset;
  }

  get isInBody(): boolean {
    return this.body !== undefined;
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
    if (this.block && !SPACE.test(character)) return this.readTag(this.block, text, at);
    if ((character === "<" || character === "]") && !this.markdown.isQuoted()) {
      for (const { grammar, tag } of OPENINGS) {
        const match = tag.pattern.matchAt(text, at);
        if (match === "unfinished") return undefined;
        if (!match) continue;
        // The quoted tag may be this block's opener.
        this.sawDamage ||= this.markdown.followsQuotedTag();
        const startsMidSentence = this.markdown.isMidSentence();
        this.block = { grammar, start: this.offset + at, tokens: [], startsMidSentence };
        return at + this.take(this.block, tag, match);
      }
    }
    this.markdown.advance(character);
    return at + 1;
  }

  private readTag(block: Block, text: string, at: number): number | undefined {
    for (const tag of [...block.grammar.tags, END_OF_TURN]) {
      const match = tag.pattern.matchAt(text, at);
      if (match === "unfinished") return undefined;
      if (match) return at + this.take(block, tag, match);
    }
    const isClosed = block.tokens.at(-1)?.tag.roles.includes("close") && !"<]".includes(text.charAt(at));
    const isMention = block.startsMidSentence && block.tokens.length === 1 && !block.tokens[0]?.tag.body;
    this.sawDamage ||= !isClosed && !isMention;
    this.block = undefined;
    return at;
  }

  private take(block: Block, tag: Tag, match: RegExpExecArray): number {
    const token = { tag, groups: match.groups ?? {}, body: "" };
    if (tag !== END_OF_TURN) block.tokens.push(token);
    if (tag.body) this.body = { token, stops: stopsIn(tag.body), inString: false };
    // To the Markdown around it, a tag with its body is one plain character.
    this.markdown.advance("<");
    return match[0].length;
  }

  private readBody(body: NonNullable<BlockScanner["body"]>, text: string, at: number): number | undefined {
    body.stops.lastIndex = at;
    const stop = body.stops.exec(text);
    const end = stop ? body.stops.lastIndex : text.length - LONGEST_CLOSING;
    if (end <= at) return undefined;
    if (stop?.[0] === '"') body.inString = !body.inString;
    const closes = stop?.[1] !== undefined && !body.inString;
    body.token.body += text.slice(at, closes ? stop.index : end);
    if (closes) this.body = undefined;
    return end;
  }
}

function stopsIn({ until, isJson }: Body): RegExp {
  return new RegExp(isJson ? String.raw`(${until})|\\.|"` : `(${until})`, "gs");
}
