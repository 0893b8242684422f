import { dig, isRecord } from "../util/values.ts";
import type { MarkerFamily } from "./families/family.ts";
import { isContent, isPath } from "./fields.ts";
import { checkDepth } from "./limits.ts";
import { endsInClosers, findMarker, hasStrayThinkCloser, leaksIntoContent } from "./markers.ts";
import { withoutAutolinks } from "./rules/autolink.ts";
import { mayBeEnvelope } from "./rules/envelope.ts";
import { isBrokenPath } from "./rules/path-line-break.ts";
import { findSwallowed } from "./rules/template-markers.ts";
import { findUnknownKeys } from "./schema/unknown-keys.ts";
import type { Validators } from "./schema/validators.ts";
import { SchemaView } from "./schema/view.ts";
import type { Policy } from "./types.ts";

/** Whether a key or string holds an autolink, a leaked marker or a path with a line break. */
export function isSuspect(
  value: unknown,
  families: readonly MarkerFamily[],
  name = "",
  depth = 0,
  isItem = false,
): boolean {
  checkDepth(depth);
  if (typeof value === "string") {
    if (findMarker(value, families) >= 0 && (!isContent(name, value) || leaksIntoContent(value, families))) return true;
    if (endsInClosers(value, name, families) || hasStrayThinkCloser(value, name, families)) return true;
    if (isBrokenPath(name, value, isItem)) return true;
    return !value.includes("\n") && value.includes("](") && isPath(name, value) && withoutAutolinks(value) !== value;
  }
  if (Array.isArray(value)) return value.some((item) => isSuspect(item, families, name, depth + 1, true));
  if (!isRecord(value)) return false;
  return Object.keys(value).some(
    (key) => findMarker(key, families) >= 0 || isSuspect(value[key], families, key, depth + 1),
  );
}

/** Whether a call may pass its schema and yet have a field that the tool ignores or, being blank, refuses. */
export function hasDoubtfulField(call: unknown, view: SchemaView, { builtIn = {} }: Policy): boolean {
  const neverBlank = [...(builtIn.blanks ?? []), ...Object.keys(builtIn.labels ?? {})];
  return neverBlank.some((field) => dig(call, field) === "") || findUnknownKeys(view, call).length > 0;
}

/**
 * Whether parsed arguments pass their schema and hide none of the faults that a schema lets through. Most calls need
 * no more, and it uses only the root's validator. `false` means that the rules have to decide.
 */
export function isPlainlyValid(value: unknown, validators: Validators, policy: Policy): boolean {
  try {
    if (mayBeEnvelope(value) || isSuspect(value, policy.markerFamilies) || !validators.at("")(value)) return false;
    const view = new SchemaView(validators);
    return !hasDoubtfulField(value, view, policy) && findSwallowed(value, view).length === 0;
  } catch {
    return false;
  }
}
