import type { BunFile } from "bun";
import { measureFrames, ZSTD_MAGIC } from "./zstd-frames.ts";

export interface LogChunk {
  /** Whole lines. Only the last chunk may end in half a line. */
  lines: Buffer;
  /** Where a later read can take up without missing a line. */
  resumeAt: number;
  /** How much of the file has been read. */
  position: number;
}

const NEWLINE = 10;
const FIRST_WINDOW = 256 * 1024;
const WINDOW = 1024 * 1024;
const MAX_LINE_BYTES = 64 * 1024 * 1024;

interface Piece {
  bytes: Buffer;
  end: number;
  /** The file offset of the piece's first byte, where the two correspond. */
  start?: number;
  resumable?: boolean;
}

async function slice(file: BunFile, start: number, end: number): Promise<Buffer> {
  return Buffer.from(await file.slice(start, end).arrayBuffer());
}

async function* plainPieces(file: BunFile, from: number, size: number): AsyncGenerator<Piece> {
  for (let start = from; start < size; ) {
    const end = Math.min(size, start + (start === from ? FIRST_WINDOW : WINDOW));
    yield { bytes: await slice(file, start, end), start, end };
    start = end;
  }
}

/** For a frame too large to unpack at once. There is no resuming in the middle of it. */
async function* streamedPieces(file: BunFile, from: number, size: number): AsyncGenerator<Piece> {
  const { createZstdDecompress } = await import("node:zlib");
  const decoder = createZstdDecompress({ chunkSize: FIRST_WINDOW });
  let end = from;
  const feed = async (): Promise<void> => {
    for await (const piece of plainPieces(file, from, size)) {
      if (decoder.destroyed) return;
      await new Promise((done) => decoder.write(piece.bytes, done));
      end = piece.end;
    }
    decoder.end();
  };
  feed().catch((error: Error) => decoder.destroy(error));
  try {
    for await (const bytes of decoder) yield { bytes, end };
    yield { bytes: Buffer.alloc(0), end: size, resumable: true };
  } catch {
    // The last frame is still being written.
  }
}

async function* zstdPieces(file: BunFile, from: number, size: number): AsyncGenerator<Piece> {
  for (let start = from; start < size; ) {
    const window = await slice(file, start, Math.min(size, start + FIRST_WINDOW));
    const reachesEnd = start + FIRST_WINDOW >= size;
    let at = 0;
    let singly = false;
    while (at < window.length) {
      const length = measureFrames(window.subarray(at), singly);
      if (length === "incomplete" && reachesEnd) return;
      if (length === "incomplete" && at > 0) break;
      if (length === "incomplete" || length === "huge") return yield* streamedPieces(file, start + at, size);
      const bytes = length === "invalid" ? undefined : unpack(window.subarray(at, at + length));
      if (bytes) {
        at += length as number;
        yield { bytes, end: start + at, resumable: true };
      } else if (length !== "invalid" && !singly) {
        singly = true;
      } else {
        // Damage, or a read that began inside a frame: go on at the next one.
        const next = window.indexOf(ZSTD_MAGIC, at + 1);
        at = next >= 0 ? next : Math.max(at + 1, window.length - ZSTD_MAGIC.length);
      }
    }
    start += Math.max(at, 1);
  }
}

function unpack(frames: Buffer): Buffer | undefined {
  try {
    return Bun.zstdDecompressSync(frames);
  } catch {
    return undefined;
  }
}

/** The size of a regular file. A pipe or a device would never end, so it counts as absent. */
export async function sizeOf(path: string): Promise<number | undefined> {
  const stats = await Bun.file(path)
    .stat()
    .catch(() => undefined);
  return stats?.isFile() ? stats.size : undefined;
}

/** Reads a JSON Lines file, plain or in zstd frames, in bounded memory. A line past the limit is cut in two. */
export async function* readLogChunks(path: string, from: number, size: number): AsyncGenerator<LogChunk> {
  const pieces = (/\.zstd?$/.test(path) ? zstdPieces : plainPieces)(Bun.file(path), from, size);
  let partial: Buffer[] = [];
  let partialBytes = 0;
  let resumeAt = from;
  for await (const { bytes, start, end, resumable } of pieces) {
    const cut = bytes.lastIndexOf(NEWLINE) + 1;
    if (cut === 0 && bytes.length > 0) {
      if (partialBytes < MAX_LINE_BYTES) partial.push(bytes);
      partialBytes += bytes.length;
      continue;
    }
    if (start !== undefined) resumeAt = start + cut;
    else if (resumable && cut === bytes.length && (cut > 0 || partialBytes === 0)) resumeAt = end;
    const lines = partial.length > 0 ? Buffer.concat([...partial, bytes.subarray(0, cut)]) : bytes.subarray(0, cut);
    partial = cut < bytes.length ? [bytes.subarray(cut)] : [];
    partialBytes = bytes.length - cut;
    yield { lines, resumeAt, position: end };
  }
  if (partial.length > 0) yield { lines: Buffer.concat(partial), resumeAt, position: size };
}

/** The lines of a chunk that hold `needle`, found without decoding the others. */
export function* linesWith(lines: Buffer, needle: string): Generator<string> {
  for (let at = lines.indexOf(needle); at >= 0; ) {
    const newline = lines.indexOf(NEWLINE, at);
    const end = newline < 0 ? lines.length : newline;
    yield lines.toString("utf8", lines.lastIndexOf(NEWLINE, at) + 1, end).trim();
    at = lines.indexOf(needle, end);
  }
}

/** Every line of a chunk that is not blank, without a byte order mark or carriage return. */
export function* allLines(lines: Buffer): Generator<string> {
  for (let start = 0; start < lines.length; ) {
    const newline = lines.indexOf(NEWLINE, start);
    const end = newline < 0 ? lines.length : newline;
    const line = lines.toString("utf8", start, end).trim();
    if (line !== "") yield line;
    start = end + 1;
  }
}
