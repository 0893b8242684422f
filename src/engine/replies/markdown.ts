// Tracks the Markdown and HTML of a reply, to tell whether a tag stands in code or in a quotation.

/** Elements whose content is quoted text or code. */
const QUOTING_TAG = /^<(pre|code|samp|kbd|tt|xmp|blockquote|q)(?:\s[^<>]*)?>$/i;
const OTHER_OPENERS = new Map([
  ["<!--", "-->"],
  ["<![CDATA[", "]]>"],
]);
const LONGEST_TAG = 200;
const AFTER_MENTION = ` ,.;)"'`;

/** Follows the HTML in a reply one character at a time, far enough to tell whether the next one is quoted. */
class HtmlPosition {
  /** The text that will close the open element or comment. */
  private closer: string | undefined;
  /** The tag that is being read, or else the last characters inside the open element. */
  private recent = "";
  private isInSentence = false;
  private hasJustOpened = false;

  get isQuoted(): boolean {
    return this.closer !== undefined;
  }

  /** Call it for a `<` that is not in Markdown's own code, before `advance`. */
  startTag(isInSentence: boolean): void {
    if (this.closer === undefined) [this.recent, this.isInSentence] = ["<", isInSentence];
  }

  advance(character: string): void {
    // A tag that a sentence only mentions opens nothing, as in "wrap it in a <pre> element".
    if (this.hasJustOpened && this.isInSentence && AFTER_MENTION.includes(character)) this.closer = undefined;
    this.hasJustOpened = false;
    if (this.closer !== undefined) {
      this.recent = (this.recent + character.toLowerCase()).slice(-this.closer.length);
      if (this.recent === this.closer) [this.closer, this.recent] = [undefined, ""];
    } else if (this.recent !== "" && character !== "<") this.readTag(this.recent + character);
  }

  private readTag(tag: string): void {
    const name = tag.endsWith(">") ? QUOTING_TAG.exec(tag)?.[1] : undefined;
    this.hasJustOpened = name !== undefined;
    this.closer = name === undefined ? OTHER_OPENERS.get(tag) : `</${name.toLowerCase()}>`;
    this.recent = this.closer !== undefined || tag.endsWith(">") || tag.length > LONGEST_TAG ? "" : tag;
  }
}

const CODE_INDENT = 4;
const SHORTEST_FENCE = 3;
/** What may stand before a fence or a quotation mark on its line: a list's bullet or number. */
const BULLET = /[-*+\d.)]/;
const SPACE = /\s/;
const WORD_END = /[\p{L}\p{N},(]/u;

interface Fence {
  mark: string;
  length: number;
}

/** Follows Markdown one character at a time, far enough to tell whether the next one is quoted. */
export class MarkdownPosition {
  isLineBlank = true;
  private readonly html = new HtmlPosition();
  private fence: Fence | undefined;
  /** A fence is only known to open or close at the end of its line. */
  private fenceOnLine: Fence | undefined;
  /** The number of backticks that opened inline code. A stray one counts only to the end of its line. */
  private inlineCode = 0;
  private run = { mark: "", length: 0, startsLine: false };
  private indent = 0;
  private hasOnlyBullets = true;
  private isBlockQuote = false;
  private mayStartIndentedCode = true;
  private lastLineEndsInQuotedTag = false;
  private hasSpaceInInlineCode = false;
  private lastVisible = "";
  private previous = "";

  /** Whether the next character, unless it is a backtick, would be in code or in a block quote. */
  isQuoted(): boolean {
    this.endRun();
    return this.inlineCode > 0 || this.isLineQuoted();
  }

  isLineQuoted(): boolean {
    return !!(this.fence ?? this.fenceOnLine) || this.isBlockQuote || this.isIndentedCode() || this.html.isQuoted;
  }

  followsQuotedTag(): boolean {
    return this.isLineBlank && this.lastLineEndsInQuotedTag;
  }

  /** Whether a word and a space came last, as they do before a tag that is only mentioned. */
  isMidSentence(): boolean {
    return !this.isLineBlank && (this.previous === " " || this.previous === "(") && WORD_END.test(this.lastVisible);
  }

  advance(character: string): void {
    if (character !== this.run.mark) this.endRun();
    if (character === "<" && !this.isQuoted()) this.html.startTag(!this.isLineBlank);
    this.html.advance(character);
    if (character === "\n") this.endLine();
    else if (!SPACE.test(character)) this.advanceVisible(character);
    else if (this.isLineBlank) this.indent += character === "\t" ? CODE_INDENT : 1;
    this.previous = character;
  }

  private advanceVisible(character: string): void {
    if (character === "`" || character === "~") {
      if (this.run.length === 0) this.run = { mark: character, length: 0, startsLine: this.startsLine() };
      this.run.length++;
    } else if (this.fence) this.fenceOnLine = undefined;
    if (character === ">" && this.hasOnlyBullets) this.isBlockQuote = true;
    this.hasSpaceInInlineCode = this.inlineCode > 0 && (this.hasSpaceInInlineCode || this.previous === " ");
    this.hasOnlyBullets &&= BULLET.test(character);
    this.isLineBlank = false;
    this.lastVisible = character;
  }

  private startsLine(): boolean {
    return this.fence ? this.isLineBlank : this.hasOnlyBullets;
  }

  private isIndentedCode(): boolean {
    return this.mayStartIndentedCode && this.indent >= CODE_INDENT;
  }

  private endRun(): void {
    const { mark, length, startsLine } = this.run;
    if (length === 0) return;
    this.run = { mark: "", length: 0, startsLine: false };
    if (startsLine && length >= SHORTEST_FENCE) this.fenceOnLine = { mark, length };
    else if (this.fence || mark !== "`") return;
    else if (this.fenceOnLine?.mark === "`") this.fenceOnLine = undefined;
    else if (this.inlineCode === 0) this.inlineCode = length;
    else if (this.inlineCode === length) this.inlineCode = 0;
  }

  private endLine(): void {
    const { fence, fenceOnLine } = this;
    this.lastLineEndsInQuotedTag = !this.isLineBlank && this.lastVisible === ">" && this.isQuoted();
    // Models also open a fence at the end of a sentence.
    const endsInFence = this.inlineCode >= SHORTEST_FENCE && !this.hasSpaceInInlineCode;
    if (!fence) this.fence = fenceOnLine ?? (endsInFence ? { mark: "`", length: this.inlineCode } : undefined);
    else if (fenceOnLine?.mark === fence.mark && fenceOnLine.length >= fence.length) this.fence = undefined;
    this.mayStartIndentedCode = this.isLineBlank || this.isIndentedCode();
    this.fenceOnLine = undefined;
    this.inlineCode = this.indent = 0;
    this.isLineBlank = this.hasOnlyBullets = true;
    this.isBlockQuote = false;
  }
}
