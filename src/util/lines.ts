import { MAX_PAYLOAD_BYTES } from "../engine/limits.ts";
import { encodingOf } from "./encoding.ts";

/**
 * The lines of a stream, in batches as they arrive, so that a caller can answer each batch before waiting for more.
 * A line that is too long, or not valid text, comes as an `Error`.
 */
export async function* lineBatches(stream: AsyncIterable<Uint8Array>): AsyncGenerator<(string | Error)[]> {
  let partial: Uint8Array[] = [];
  let partialBytes = 0;
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const finish = (last: Uint8Array): string | Error => {
    const tooLong = partialBytes + last.length > MAX_PAYLOAD_BYTES;
    const bytes = partial.length > 0 && !tooLong ? Buffer.concat([...partial, last]) : last;
    [partial, partialBytes] = [[], 0];
    if (tooLong) return new Error(`longer than the limit of ${MAX_PAYLOAD_BYTES / 2 ** 20} MB`);
    try {
      return decoder.decode(bytes);
    } catch {
      return new Error("not valid UTF-8");
    }
  };
  for await (const chunk of asUtf8(stream)) {
    const lines: (string | Error)[] = [];
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      lines.push(finish(chunk.subarray(start, end)));
      start = end + 1;
    }
    if (start < chunk.length && partialBytes <= MAX_PAYLOAD_BYTES) partial.push(chunk.subarray(start));
    partialBytes += chunk.length - start;
    if (lines.length > 0) yield lines;
  }
  if (partialBytes > 0) yield [finish(new Uint8Array())];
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
