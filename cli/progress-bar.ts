import { isTerminal } from "../src/io/stdin.ts";

const REDRAW_MILLISECONDS = 100;
const WIDTH = 24;
const CLEAR_LINE = "\r\x1b[K";

/** A bar on stderr, which a short run never shows. */
export class ProgressBar {
  private drawnAt = performance.now();
  private visible = false;

  static async onTerminal(): Promise<ProgressBar | undefined> {
    return process.env.TERM !== "dumb" && (await isTerminal(2)) ? new ProgressBar() : undefined;
  }

  show(doneBytes: number, totalBytes: number): void {
    if (performance.now() - this.drawnAt < REDRAW_MILLISECONDS) return;
    this.drawnAt = performance.now();
    this.visible = true;
    const share = doneBytes / totalBytes;
    const bar = "█".repeat(Math.round(share * WIDTH)).padEnd(WIDTH, "░");
    process.stderr.write(`${CLEAR_LINE}${bar} ${Math.floor(share * 100)}% of ${Math.ceil(totalBytes / 2 ** 20)} MB`);
  }

  clear(): void {
    if (this.visible) process.stderr.write(CLEAR_LINE);
  }
}
