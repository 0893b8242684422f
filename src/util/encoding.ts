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
