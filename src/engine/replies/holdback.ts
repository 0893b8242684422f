import { BlockScanner } from "./scanner.ts";

/** Several times what any model writes in one reply. A longer text is passed on as it is. */
export const MAX_REPLY_LENGTH = 4 * 1024 * 1024;

/** Passes a streamed text on as it comes, and holds back only the part that may turn out to be a call. */
export class Holdback {
  private readonly scanner = new BlockScanner();
  private text = "";
  private shown = 0;

  get held(): string {
    return this.text;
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
