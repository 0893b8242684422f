// What Ajv's generated code needs to run, so that cached validators work without Ajv's compiler.
import equal from "ajv/dist/runtime/equal.js";
import ucs2length from "ajv/dist/runtime/ucs2length.js";
import { canonicalText } from "../../util/values.ts";
import { isExactNumber } from "../json/parse.ts";
import { tick } from "../limits.ts";
import { boundedPattern } from "./patterns.ts";
import type { Validate } from "./validators.ts";

function holdsRoundedNumber(value: unknown): boolean {
  if (typeof value === "number") return !isExactNumber(value);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRoundedNumber);
}

/** Replaces Ajv's `uniqueItems`, which takes quadratic time and treats 64-bit IDs that round to one number as equal. */
function allDistinct(items: unknown[]): boolean {
  const comparable = items.filter((item) => !holdsRoundedNumber(item));
  return new Set(comparable.map(canonicalText)).size === comparable.length;
}

/** What generated validators call, as `self.guard`. */
export const guard = {
  tick,
  pattern: boundedPattern,
  allDistinct,
};

/** Node and bundlers disagree on where a CommonJS module's default export is. */
export function defaultOf<T>(module: T | { default: T }): T {
  return (module as { default?: T }).default ?? (module as T);
}

const AJV_HELPERS: Readonly<Record<string, unknown>> = {
  "ajv/dist/runtime/equal": { default: defaultOf(equal) },
  "ajv/dist/runtime/ucs2length": { default: defaultOf(ucs2length) },
};

/** Loads a validator from its source code. */
export function reviveValidator(source: string): Validate {
  const module: { exports?: Validate } = {};
  new Function("module", "require", "self", source)(module, (name: string) => AJV_HELPERS[name], { guard });
  if (typeof module.exports !== "function") throw new Error("not a validator");
  return module.exports;
}
