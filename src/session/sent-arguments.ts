import type { SentArguments } from "../protocols/hook/dialect.ts";
import { tryParse } from "../util/values.ts";

export function rawArguments(text: string): SentArguments {
  return { value: tryParse(text), text: () => text };
}

/** Providers stream nothing for a call without arguments, and every host reads that as `{}`. */
export function streamedArguments(text: string): SentArguments {
  return rawArguments(text === "" ? "{}" : text);
}

/** The JSON text at `keys` inside `document`, with every digit of its numbers. */
export async function exactText(
  document: string,
  keys: readonly (string | number)[],
  parsed: unknown,
): Promise<string> {
  try {
    // Only a number with many digits, a fraction or an exponent can print differently than it was written.
    if (!/[:,[]\s*-?(?:\d{16}|\d+[.eE]|0(?<=-0))/.test(document)) return JSON.stringify(parsed);
  } catch {
    // Nested too deeply to print, which the engine will say.
  }
  return (await import("../util/json-source.ts")).sourceAt(document, keys) ?? JSON.stringify(parsed);
}
