// Reads lines in bounded memory: from a stream, or from a JSON Lines file that is plain or in zstd frames.

import { encodingOf, MAX_TEXT_BYTES } from "./input.ts";
import { readPieces } from "./log-bytes.ts";

export const NEWLINE = 10;

/** Joins chunks of bytes into whole lines. A line over the limit is truncated, but stays over it so callers can tell. */
class LineSplitter {
  private partial: Buffer[] = [];
  /** The length of the line that has not ended yet. */
  partialBytes = 0;

  constructor(private readonly limit: number) {}

  /** Returns the lines that `piece` completes, with their line breaks. */
  push(piece: Buffer): Buffer {
    const cut = piece.lastIndexOf(NEWLINE) + 1;
    const lines = cut > 0 ? this.end(piece.subarray(0, cut)) : Buffer.alloc(0);
    if (cut < piece.length && this.partialBytes <= this.limit) this.partial.push(piece.subarray(cut));
    this.partialBytes += piece.length - cut;
    return lines;
  }

  /** Returns the unfinished line with `last` appended, and starts afresh. */
  end(last: Buffer = Buffer.alloc(0)): Buffer {
    this.partialBytes = 0;
    return this.partial.length > 0 ? Buffer.concat([...this.partial.splice(0), last]) : last;
  }
}

/** Each line without its line break, or with `needle` only those that hold it. */
function* splitLines(lines: Buffer, needle = ""): Generator<Buffer> {
  for (let start = 0; start < lines.length; ) {
    const at = needle ? lines.indexOf(needle, start) : start;
    if (at < 0) return;
    const newline = lines.indexOf(NEWLINE, at);
    const end = newline < 0 ? lines.length : newline;
    yield lines.subarray(needle ? lines.lastIndexOf(NEWLINE, at) + 1 : start, end);
    start = end + 1;
  }
}

/**
 * The lines of a stream, in batches as they arrive, so that a caller can answer each batch before waiting for more.
 * A line that is too long, or not valid text, comes as an `Error`.
 */
export async function* lineBatches(stream: AsyncIterable<Uint8Array>): AsyncGenerator<(string | Error)[]> {
  const splitter = new LineSplitter(MAX_TEXT_BYTES);
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const decode = (line: Buffer): string | Error => {
    if (line.length > MAX_TEXT_BYTES) return new Error(`longer than the limit of ${MAX_TEXT_BYTES / 2 ** 20} MB`);
    try {
      return decoder.decode(line);
    } catch {
      return new Error("not valid UTF-8");
    }
  };
  for await (const piece of asUtf8(stream)) {
    const lines = splitter.push(piece);
    if (lines.length > 0) yield Array.from(splitLines(lines), decode);
  }
  if (splitter.partialBytes > 0) yield [decode(splitter.end())];
}

async function* asUtf8(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let utf16: TextDecoder | false | undefined;
  let held: Buffer | undefined;
  for await (const piece of stream) {
    const chunk = held ? Buffer.concat([held, piece]) : Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    // It takes two bytes to tell the encoding.
    held = utf16 === undefined && chunk.length < 2 ? chunk : undefined;
    if (held) continue;
    utf16 ??= encodingOf(chunk) !== "utf-8" && new TextDecoder(encodingOf(chunk));
    yield utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk;
  }
  if (held) yield held;
}

export interface LogChunk {
  /** Whole lines. Only the last chunk may end in half a line. */
  lines: Buffer;
  /** The file offset from which a later read can continue without missing a line. */
  resumeAt: number;
  /** How much of the file has been read. */
  position: number;
}

const MAX_LINE_BYTES = 64 * 1024 * 1024;

/** Reads a JSON Lines file, plain or in zstd frames, in bounded memory. A line past the limit is cut in two. */
export async function* readLogChunks(path: string, from: number, size: number): AsyncGenerator<LogChunk> {
  const splitter = new LineSplitter(MAX_LINE_BYTES);
  let resumeAt = from;
  for await (const { bytes, start, end, resumable } of readPieces(path, from, size)) {
    const lines = splitter.push(bytes);
    if (lines.length === 0 && bytes.length > 0) continue;
    if (start !== undefined) resumeAt = start + bytes.length - splitter.partialBytes;
    else if (resumable && splitter.partialBytes === 0) resumeAt = end;
    yield { lines, resumeAt, position: end };
  }
  if (splitter.partialBytes > 0) yield { lines: splitter.end(), resumeAt, position: size };
}

/**
 * The lines of a chunk that are not blank, without a byte order mark or carriage return. With `needle`, only those
 * that hold it, which are found without decoding the others.
 */
export function* linesWith(lines: Buffer, needle = ""): Generator<string> {
  for (const bytes of splitLines(lines, needle)) {
    const line = bytes.toString().trim();
    if (line !== "") yield line;
  }
}
