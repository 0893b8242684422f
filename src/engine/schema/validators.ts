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

/** Leaves only the checks that do not depend on a schema: syntax, markers and autolinks. */
export const ANYTHING: Validators = { schema: true, at: () => () => true };
