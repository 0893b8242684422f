import { dig, textOf } from "../../util/values.ts";
import type { JsonSchema } from "../types.ts";

export interface Validate {
  (value: unknown): boolean;
  errors?: { message?: string }[] | null;
}

/** A schema, with a validator for any part of it. */
export interface Validators {
  readonly schema: JsonSchema;
  /** Throws `Declined` if the schema cannot be compiled. */
  at(pointer: string): Validate;
}

/** Accepts any value. With it, only the checks that need no schema are left: syntax, markers and autolinks. */
export const ANYTHING: Validators = { schema: true, at: () => () => true };

const KEYWORD = "x-tool-repair-unreadable";

/**
 * A placeholder for a value that was passed as a schema but is not one. It never compiles, so its tool's calls are
 * `unchecked`, with this reason.
 */
export function unreadableSchema(reason: string): JsonSchema {
  return { [KEYWORD]: reason };
}

export function whyUnreadable(schema: JsonSchema): string | undefined {
  return textOf(dig(schema, KEYWORD));
}
