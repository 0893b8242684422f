import { decodeText } from "./encoding.ts";
import { readBytes } from "./read.ts";
import { tryParse } from "./values.ts";

const KEY_END = /"\s*:/g;

/** JSON as people write it, with comments and trailing commas. An error names the cause and the line. */
export function parseUserJson(text: string): unknown {
  const value = tryParse(text);
  // Fewer keys out than in would mean a duplicate. Plain JSON without one needs no second parser.
  if (value !== undefined && text.match(KEY_END)?.length === JSON.stringify(value).match(KEY_END)?.length) return value;
  return (require("./jsonc.ts") as typeof import("./jsonc.ts")).parseJsonc(text);
}

/** Gives `undefined` for a file that is absent or blank. */
export function readUserJson(path: string): unknown {
  const bytes = readBytes(path);
  if (!bytes) return undefined;
  try {
    return parseUserJson(decodeText(bytes));
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}
