/** Elements whose content is shown, not said. */
const QUOTING_TAG = /^<(pre|code|samp|kbd|tt|xmp|blockquote|q)(?:\s[^<>]*)?>$/i;
const OTHER_OPENERS = new Map([
  ["<!--", "-->"],
  ["<![CDATA[", "]]>"],
]);
const LONGEST_TAG = 200;
const AFTER_MENTION = ` ,.;)"'`;

/** Follows the HTML in a reply one character at a time, far enough to tell whether the next one is quoted. */
export class HtmlPosition {
  /** What ends the element or comment that is open. */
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
    // As in "wrap it in a <pre> element".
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
