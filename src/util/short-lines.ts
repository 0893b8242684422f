import { closeSync, openSync, readSync } from "node:fs";

const BUFFER_BYTES = 128 * 1024;
const NEWLINE = 10;

/**
 * The lines of a plain file, in batches. One buffer serves the whole file, since the collector frees large ones
 * late. A line that is longer than the buffer comes as its start alone.
 */
export function* readShortLines(path: string): Generator<string[]> {
  const buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  const descriptor = openSync(path, "r");
  try {
    let filled = 0;
    let inLongLine = false;
    for (let read = -1; read !== 0; ) {
      read = readSync(descriptor, buffer, filled, buffer.length - filled, null);
      filled += read;
      const cut = buffer.subarray(0, filled).lastIndexOf(NEWLINE) + 1;
      const end = cut === 0 && (read === 0 || filled === buffer.length) ? filled : cut;
      if (end === 0) continue;
      const lines = buffer.toString("utf8", 0, end).split("\n");
      yield inLongLine ? lines.slice(1) : lines;
      inLongLine = cut === 0;
      buffer.copyWithin(0, end, filled);
      filled -= end;
    }
  } finally {
    closeSync(descriptor);
  }
}
