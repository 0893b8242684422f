/** The most that is read as one text: a payload, a line or a list of tools. */
export const MAX_TEXT_BYTES = 32 * 1024 * 1024;

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** By the byte order mark, or by where the zero byte of an ASCII first character falls. */
export function encodingOf(bytes: Uint8Array): Encoding {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0 && second !== undefined)
    ? "utf-16be"
    : "utf-8";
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
