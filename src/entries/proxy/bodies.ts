// Reads and decompresses the bodies of requests and responses, and keeps their memory low under load.
import { setImmediate } from "node:timers/promises";
import { brotliDecompressSync, gunzipSync, inflateSync, zstdDecompressSync } from "node:zlib";
import { unlessThrown } from "../../util/values.ts";

/** For a request or a reply that is not streamed, both as sent and decompressed. Anthropic's own limit is half of it. */
export const MAX_BODY_MIB = 64;
export const MAX_BODY_BYTES = MAX_BODY_MIB * 1024 * 1024;

interface Coding {
  decompress(bytes: Buffer, options: { maxOutputLength: number }): Buffer;
  streamed: Bun.CompressionFormat;
}

const CODINGS = new Map<string, Coding>([
  ["gzip", { decompress: gunzipSync, streamed: "gzip" }],
  ["deflate", { decompress: inflateSync, streamed: "deflate" }],
  ["br", { decompress: brotliDecompressSync, streamed: "brotli" }],
  ["zstd", { decompress: zstdDecompressSync, streamed: "zstd" }],
]);

function codingNameOf(headers: Headers): string {
  return headers.get("content-encoding")?.toLowerCase() ?? "identity";
}

/** The body without its compression, or `undefined` if it cannot be decompressed within the limit. */
export function decompress(bytes: Buffer, headers: Headers): Buffer | undefined {
  const name = codingNameOf(headers);
  return unlessThrown(() =>
    name === "identity" ? bytes : CODINGS.get(name)?.decompress(bytes, { maxOutputLength: MAX_BODY_BYTES }),
  );
}

/** The stream without its compression, or `undefined` if that is of an unknown kind. */
export function decompressStream(body: ReadableStream, headers: Headers): ReadableStream<Uint8Array> | undefined {
  const name = codingNameOf(headers);
  if (name === "identity") return body;
  const format = CODINGS.get(name)?.streamed;
  return format && body.pipeThrough(new DecompressionStream(format as CompressionFormat));
}

/** The headers for a body that was decompressed or changed. */
export function forNewBody(headers: Headers): Headers {
  const copy = new Headers(headers);
  for (const name of ["content-encoding", "content-length", "content-md5", "content-digest"]) copy.delete(name);
  return copy;
}

/** A request's body, kept for a retry while its reply streams. */
export class KeptBody {
  private readonly bytes: Buffer;

  /** Compressing takes time, which pays only when many bodies are kept at once. */
  constructor(
    bytes: Buffer,
    private readonly isCompressed: boolean,
  ) {
    this.bytes = isCompressed ? Buffer.from(Bun.zstdCompressSync(bytes, { level: 1 })) : bytes;
  }

  text(): string {
    return (this.isCompressed ? Bun.zstdDecompressSync(this.bytes) : this.bytes).toString();
  }
}

/** Reads to the end, or to just past the limit. The source stays open for the rest. */
export async function readUpToLimit(source: AsyncIterator<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= MAX_BODY_BYTES; ) {
    const { done, value } = await source.next();
    if (done) break;
    chunks.push(value);
    size += value.length;
  }
  return chunks.length === 1 && Buffer.isBuffer(chunks[0]) ? chunks[0] : Buffer.concat(chunks);
}

let lastTick: Promise<unknown> = Promise.resolve();

/** Admits one request per tick of the event loop. Otherwise a burst would all be read before the first is sent on. */
export function waitForOwnTick(): Promise<unknown> {
  lastTick = lastTick.then(() => setImmediate());
  return lastTick;
}

const COLLECT_EVERY_BYTES = 8 * 1024 * 1024;
const COLLECT_ABOVE_BYTES = 96 * 1024 * 1024;
let uncollectedBytes = 0;

/** Each request leaves several copies of its body behind, and in a burst Bun's collector does not keep up with them. */
export function collectGarbageIfDue(bodyBytes: number): void {
  uncollectedBytes += bodyBytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  if (process.memoryUsage.rss() > COLLECT_ABOVE_BYTES) Bun.gc(true);
}
