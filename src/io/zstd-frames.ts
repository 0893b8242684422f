// Bun unpacks many frames in one call but throws if the last is incomplete, as it often is in a live log.
// Frame ends are found from the headers alone (RFC 8878, section 3.1).

export const ZSTD_MAGIC = new Uint8Array([0x28, 0xb5, 0x2f, 0xfd]);

/** A block unpacks to at most 128 KB. */
const BLOCKS_PER_BATCH = 64;
const RLE_BLOCK = 1;
const RESERVED_BLOCK = 3;

type Failure = "incomplete" | "invalid" | "huge";

function measureFrame(bytes: Buffer, start: number): { end: number; blocks: number } | Failure {
  if (start + 5 > bytes.length) return "incomplete";
  if (!ZSTD_MAGIC.every((byte, index) => bytes[start + index] === byte)) return "invalid";
  const descriptor = bytes[start + 4] as number;
  const singleSegment = (descriptor >> 5) & 1;
  const contentSizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6] as number;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3] as number;
  let at = start + 5 + (1 - singleSegment) + dictionaryBytes + contentSizeBytes;
  for (let blocks = 1; blocks <= BLOCKS_PER_BATCH; blocks++) {
    if (at + 3 > bytes.length) return "incomplete";
    const header = bytes.readUIntLE(at, 3);
    const type = (header >> 1) & 3;
    if (type === RESERVED_BLOCK) return "invalid";
    at += 3 + (type === RLE_BLOCK ? 1 : header >> 3);
    if (header & 1) {
      const end = at + (descriptor & 4);
      return end > bytes.length ? "incomplete" : { end, blocks };
    }
  }
  return "huge";
}

/** The length of a batch of whole frames at the start of `bytes`, or why there is none. */
export function measureFrames(bytes: Buffer, singly: boolean): number | Failure {
  let end = 0;
  for (let blocks = 0; blocks < BLOCKS_PER_BATCH && !(singly && end > 0); ) {
    const frame = measureFrame(bytes, end);
    if (typeof frame === "string") return end > 0 ? end : frame;
    end = frame.end;
    blocks += frame.blocks;
  }
  return end;
}
