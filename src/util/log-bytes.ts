// Reads the bytes of a log in pieces of bounded size, and unpacks them if the log is in zstd frames. Bun unpacks many
// frames in one call, but throws if the last is incomplete, as it often is in a live log. So the ends of the frames are
// found first, from their headers alone (RFC 8878, section 3.1).
import { readRange } from "./files.ts";
import { unlessThrown } from "./values.ts";

export const ZSTD_MAGIC = new Uint8Array([0x28, 0xb5, 0x2f, 0xfd]);

/** A block unpacks to at most 128 KB. */
const BLOCKS_PER_BATCH = 64;
const RLE_BLOCK = 1;
const RESERVED_BLOCK = 3;

type Failure = "incomplete" | "invalid" | "huge";

const DESCRIPTOR_AT = ZSTD_MAGIC.length;
const BLOCK_HEADER_BYTES = 3;
const LAST_BLOCK = 1;

function frameHeaderLength(descriptor: number): number {
  const singleSegment = (descriptor >> 5) & 1;
  const contentSizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6] as number;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3] as number;
  return DESCRIPTOR_AT + 1 + (1 - singleSegment) + dictionaryBytes + contentSizeBytes;
}

/** Includes the block's header and, for the last block, the frame's checksum. */
function blockLength(header: number, descriptor: number): number | undefined {
  const type = (header >> 1) & 3;
  if (type === RESERVED_BLOCK) return undefined;
  return BLOCK_HEADER_BYTES + (type === RLE_BLOCK ? 1 : header >> 3) + (header & LAST_BLOCK ? descriptor & 4 : 0);
}

function measureFrame(bytes: Buffer, start: number): { end: number; blocks: number } | Failure {
  const descriptor = bytes[start + DESCRIPTOR_AT];
  if (descriptor === undefined) return "incomplete";
  if (!ZSTD_MAGIC.every((byte, index) => bytes[start + index] === byte)) return "invalid";
  let at = start + frameHeaderLength(descriptor);
  for (let blocks = 1; blocks <= BLOCKS_PER_BATCH; blocks++) {
    if (at + BLOCK_HEADER_BYTES > bytes.length) return "incomplete";
    const header = bytes.readUIntLE(at, BLOCK_HEADER_BYTES);
    const length = blockLength(header, descriptor);
    if (length === undefined) return "invalid";
    at += length;
    if (header & LAST_BLOCK) return at > bytes.length ? "incomplete" : { end: at, blocks };
  }
  return "huge";
}

/** Where a frame that is not in memory ends, or `undefined` if it is damaged or runs past `size`. */
function findFrameEnd(read: (at: number, length: number) => Buffer, start: number, size: number): number | undefined {
  const [descriptor = 0] = read(start + DESCRIPTOR_AT, 1);
  for (let at = start + frameHeaderLength(descriptor); at + BLOCK_HEADER_BYTES <= size; ) {
    const header = read(at, BLOCK_HEADER_BYTES).readUIntLE(0, BLOCK_HEADER_BYTES);
    // A crash can leave a run of zeros, which reads as empty blocks, three bytes at a time.
    const length = header === 0 ? undefined : blockLength(header, descriptor);
    if (length === undefined) return undefined;
    at += length;
    if (header & LAST_BLOCK) return at <= size ? at : undefined;
  }
  return undefined;
}

/** The length of a batch of whole frames at the start of `bytes`, or why there is none. */
function measureFrames(bytes: Buffer, oneFrameOnly: boolean): number | Failure {
  let end = 0;
  for (let blocks = 0; blocks < BLOCKS_PER_BATCH && !(oneFrameOnly && end > 0); ) {
    const frame = measureFrame(bytes, end);
    if (typeof frame === "string") return end > 0 ? end : frame;
    end = frame.end;
    blocks += frame.blocks;
  }
  return end;
}

const WINDOW = 256 * 1024;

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
  yield { bytes: Buffer.from("\n"), end: start };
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

/** The bytes of a file from the offset `from` up to `size`. */
export function readPieces(path: string, from: number, size: number): Iterable<Piece> | AsyncIterable<Piece> {
  return (isZstd(path) ? zstdPieces : plainPieces)(path, from, size);
}
