// Reads lines in bounded memory: from a stream, or from a JSON Lines file that is plain or in zstd frames.

import { readRange } from "./files.ts";
import { encodingOf, MAX_TEXT_BYTES } from "./input.ts";
import { unlessThrown } from "./values.ts";
import { findFrameEnd, measureFrames, ZSTD_MAGIC } from "./zstd-frames.ts";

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

const WINDOW = 256 * 1024;
const MAX_LINE_BYTES = 64 * 1024 * 1024;

interface Piece {
  bytes: Buffer;
  end: number;
  /** The file offset of the piece's first byte. Absent for decompressed bytes. */
  start?: number;
  /** The piece ends with a whole zstd frame, so a later read can start at `end`. */
  resumable?: boolean;
}

function* plainPieces(path: string, from: number, size: number): Generator<Piece> {
  for (let start = from; start < size; ) {
    const end = Math.min(size, start + WINDOW);
    yield { bytes: readRange(path, start, end), start, end };
    start = end;
  }
}

/** Streams one frame that is too large to decompress at once. Returns whether it was undamaged. */
async function* streamedPieces(path: string, from: number, to: number): AsyncGenerator<Piece, boolean> {
  const { createZstdDecompress } = await import("node:zlib");
  const decoder = createZstdDecompress({ chunkSize: WINDOW });
  let end = from;
  const feed = async (): Promise<void> => {
    for (const piece of plainPieces(path, from, to)) {
      if (decoder.destroyed) return;
      await new Promise((done) => decoder.write(piece.bytes, done));
      end = piece.end;
    }
    decoder.end();
  };
  feed().catch((error: Error) => decoder.destroy(error));
  try {
    for await (const bytes of decoder) yield { bytes, end };
    return true;
  } catch {
    return false;
  }
}

/** Returns the offset to continue at: the frame's end or, if it is damaged, just past its start to search from there. */
async function* largeFramePieces(path: string, start: number, size: number): AsyncGenerator<Piece, number> {
  const end = findFrameEnd((at, length) => readRange(path, at, Math.min(size, at + length)), start, size);
  const isIntact = yield* streamedPieces(path, start, end ?? size);
  if (isIntact && end !== undefined) {
    yield { bytes: Buffer.alloc(0), end, resumable: true };
    return end;
  }
  // Ends the partial line, which would otherwise be joined to the first line of the next frame.
  yield { bytes: Buffer.of(NEWLINE), end: start };
  return start + 1;
}

async function* zstdPieces(path: string, from: number, size: number): AsyncGenerator<Piece> {
  for (let start = from; start < size; ) {
    const window = readRange(path, start, Math.min(size, start + WINDOW));
    const reachesEnd = start + WINDOW >= size;
    let at = 0;
    let oneFrameAtATime = false;
    while (at < window.length) {
      const length = measureFrames(window.subarray(at), oneFrameAtATime);
      const outgrowsWindow = length === "incomplete" && !reachesEnd;
      if (outgrowsWindow && at > 0) break;
      if (outgrowsWindow || length === "huge") {
        at = (yield* largeFramePieces(path, start + at, size)) - start;
        continue;
      }
      const bytes = typeof length === "number" ? unpack(window.subarray(at, at + length)) : undefined;
      if (bytes) {
        at += length as number;
        yield { bytes, end: start + at, resumable: true };
      } else if (typeof length === "number" && !oneFrameAtATime) {
        oneFrameAtATime = true;
      } else {
        // The frame is damaged or still being written, or the read began inside it. Skip to the next frame.
        const next = window.indexOf(ZSTD_MAGIC, at + 1);
        at = next >= 0 ? next : Math.max(at + 1, window.length - ZSTD_MAGIC.length);
      }
    }
    start += Math.max(at, 1);
  }
}

/** The hosts' own file extensions tell, which saves a read. Any other file is known by its first bytes. */
function isZstd(path: string): boolean {
  if (/\.(?:jsonl|zstd?)$/.test(path)) return !path.endsWith(".jsonl");
  return readRange(path, 0, ZSTD_MAGIC.length).equals(ZSTD_MAGIC);
}

function unpack(frames: Buffer): Buffer | undefined {
  return unlessThrown(() => Bun.zstdDecompressSync(frames));
}

/** Reads a JSON Lines file, plain or in zstd frames, in bounded memory. A line past the limit is cut in two. */
export async function* readLogChunks(path: string, from: number, size: number): AsyncGenerator<LogChunk> {
  const pieces = (isZstd(path) ? zstdPieces : plainPieces)(path, from, size);
  const splitter = new LineSplitter(MAX_LINE_BYTES);
  let resumeAt = from;
  for await (const { bytes, start, end, resumable } of pieces) {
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
