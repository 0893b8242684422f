// Reads the text that people and hosts give us, in a file or on standard input, within limits on size and time.

import { readBytes } from "./files.ts";
import { hasTooManyValues, TOO_MANY_VALUES } from "./json-source.ts";

/** The most that is read as one text: a payload, a line or a list of tools. */
export const MAX_TEXT_BYTES = 32 * 1024 * 1024;

/** UTF-8, unless a byte order mark says UTF-16, as in files that Windows PowerShell writes. */
export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Text without its byte order mark. Bytes that are not valid are an error, never replaced. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf("\ufffd")).split("\n").length;
    throw new Error(`line ${line} is not valid ${encoding.toUpperCase()}; save the text as UTF-8`);
  }
}

const MAX_WAIT_MILLISECONDS = 3000;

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

/** Parses JSON as people write it, with comments and trailing commas. An error names the cause and the line. */
export function parseUserJson(text: string): unknown {
  if (hasTooManyValues(text)) throw new Error(`it holds ${TOO_MANY_VALUES}`);
  // Loaded on demand, since most hook runs read no such file.
  return (require("./jsonc.ts") as typeof import("./jsonc.ts")).parseJsonc(text);
}

/** Returns `undefined` for a file that is missing or blank. */
export function readUserJson(path: string): unknown {
  const bytes = readBytes(path);
  if (!bytes) return undefined;
  try {
    return parseUserJson(decodeText(bytes));
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}
