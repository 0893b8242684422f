import { Holdback } from "../engine/replies/holdback.ts";
import type { BlockKey, TextPart } from "./parts.ts";

/** A reply's text, or its reasoning, across all of its blocks. */
export class StreamedText {
  whole = "";
  private readonly holdback = new Holdback();
  private readonly blocks = new Map<BlockKey, string>();
  /** The parts that may be, or end in, the start of a leaked call, and where each begins. */
  private readonly held = new Map<TextPart, number>();
  private shown = 0;

  add(part: TextPart): void {
    this.held.set(part, this.whole.length);
    this.whole += part.text;
    this.blocks.set(part.key, (this.blocks.get(part.key) ?? "") + part.text);
    this.shown += this.holdback.push(part.text).length;
    for (const [each, start] of this.held) {
      if (start + each.text.length > this.shown) break;
      this.held.delete(each);
    }
  }

  get hasShownText(): boolean {
    return this.whole.slice(0, this.shown).trim() !== "";
  }

  holds(part: TextPart): boolean {
    return this.held.has(part);
  }

  /** Takes out what is held, past the first `kept` characters. Gives what is left of each block that it shortens. */
  cut(kept = 0): Map<BlockKey, string> {
    const shortened = new Map<BlockKey, string>();
    for (const [part, start] of this.held) {
      const left = part.text.slice(0, Math.max(0, Math.max(kept, this.shown) - start));
      const block = shortened.get(part.key) ?? this.blocks.get(part.key) ?? "";
      if (left !== part.text) shortened.set(part.key, block.slice(0, block.length - part.text.length + left.length));
      part.text = left;
    }
    return shortened;
  }
}
