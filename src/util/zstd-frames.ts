// Bun unpacks many frames in one call but throws if the last is incomplete, as it often is in a live log.
// Frame ends are found from the headers alone (RFC 8878, section 3.1).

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
export function findFrameEnd(
  read: (at: number, length: number) => Buffer,
  start: number,
  size: number,
): number | undefined {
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
export function measureFrames(bytes: Buffer, oneFrameOnly: boolean): number | Failure {
  let end = 0;
  for (let blocks = 0; blocks < BLOCKS_PER_BATCH && !(oneFrameOnly && end > 0); ) {
    const frame = measureFrame(bytes, end);
    if (typeof frame === "string") return end > 0 ? end : frame;
    end = frame.end;
    blocks += frame.blocks;
  }
  return end;
}
