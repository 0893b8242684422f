// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const UNPRINTABLE = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Escapes the control and text-direction characters with which untrusted text could steer a terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Like `printable`, but keeps line breaks. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** JSON that is safe on a terminal, and parses to the same value. */
export function printableJson(value: unknown): string {
  return printableLines(JSON.stringify(value, null, 2));
}

// These avoid `process.stdout` and `process.stderr`, which take longer to load than the whole hook takes to run.

export async function printLine(text: string): Promise<void> {
  await Bun.write(Bun.stdout, `${text}\n`);
}

export async function printErrorLine(text: string): Promise<void> {
  await Bun.write(Bun.stderr, `${text}\n`).catch(() => 0);
}
