import { dig, textOf } from "../../util/values.ts";
import type { JsonSchema } from "../types.ts";

const KEYWORD = "x-tool-repair-unreadable";

/** Stands for what was given as a schema and is none. It never compiles, so its calls are `unchecked` with this reason. */
export function unreadableSchema(reason: string): JsonSchema {
  return { [KEYWORD]: reason };
}

export function whyUnreadable(schema: JsonSchema): string | undefined {
  return textOf(dig(schema, KEYWORD));
}
