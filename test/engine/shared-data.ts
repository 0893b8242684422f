import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, readLines } from "../support/sandbox.ts";

// Public data that lies beside the checkout and is not part of it.
export const dataPath = (name) => join(ROOT, "../shared/data", name);
export const lacksData = !existsSync(dataPath(""));
export const NEEDS_DATA = "(needs ../shared/data)";
export const validCalls = (name) => readLines(dataPath(`${name}-valid.jsonl`));
