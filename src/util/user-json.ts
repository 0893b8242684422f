import { decodeText } from "./encoding.ts";
import { hasTooManyValues, TOO_MANY_VALUES } from "./json-size.ts";
import { readBytes } from "./read.ts";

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
