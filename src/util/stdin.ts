import { MAX_TEXT_BYTES } from "./encoding.ts";

const MAX_WAIT_MILLISECONDS = 3000;

/** Whether a person is at the other end of a standard stream. */
export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  // `node:tty` calls this binding too, but loading that module takes longer than the whole hook.
  const bindings = process as unknown as { binding(name: "tty_wrap"): { isTTY(descriptor: number): boolean } };
  return bindings.binding("tty_wrap").isTTY(descriptor);
}

/** Reads a stream to its end. If it is still open after three seconds, returns what has come, unless `mayWait()`. */
export async function readBounded(stream: ReadableStream<Uint8Array>, mayWait: () => boolean): Promise<Uint8Array> {
  const reader = stream.getReader();
  const chunks: Uint8Array[] = [];
  let size = 0;
  const timer = setTimeout(() => {
    if (!mayWait()) void reader.cancel();
  }, MAX_WAIT_MILLISECONDS);
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      size += chunk.value.length;
      if (size > MAX_TEXT_BYTES) {
        await reader.cancel();
        throw new Error(`it is larger than the limit of ${MAX_TEXT_BYTES / 2 ** 20} MB`);
      }
      chunks.push(chunk.value);
    }
  } finally {
    clearTimeout(timer);
  }
  return chunks.length === 1 ? (chunks[0] as Uint8Array) : Bun.concatArrayBuffers(chunks, size, true);
}
