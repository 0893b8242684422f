import { isTerminal } from "../src/util/stdin.ts";

const LONG_RUN_BYTES = 4 * 2 ** 20;
const WIDTH = 24;
const CLEAR_LINE = "\r\x1b[K";

/** A bar on stderr, which a short run never shows. */
export class ProgressBar {
  private shownPercent: number | undefined;

  static onTerminal(): ProgressBar | undefined {
    return process.env.TERM !== "dumb" && isTerminal(2) ? new ProgressBar() : undefined;
  }

  show(doneBytes: number, totalBytes: number): void {
    const share = doneBytes / totalBytes;
    const percent = Math.floor(share * 100);
    if (totalBytes < LONG_RUN_BYTES || percent === this.shownPercent) return;
    this.shownPercent = percent;
    const bar = "█".repeat(Math.round(share * WIDTH)).padEnd(WIDTH, "░");
    process.stderr.write(`${CLEAR_LINE}${bar} ${percent}% of ${Math.ceil(totalBytes / 2 ** 20)} MB`);
  }

  clear(): void {
    if (this.shownPercent !== undefined) process.stderr.write(CLEAR_LINE);
  }
}
