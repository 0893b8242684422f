import { dig, isRecord } from "../util/values.ts";
import { endsInClosers, hasStrayThinkCloser, swallowedField } from "./closers.ts";
import type { MarkerFamily } from "./families/family.ts";
import { isBrokenPath, isContent, isPath } from "./fields.ts";
import { checkDepth } from "./limits.ts";
import { withoutAutolinks } from "./links.ts";
import { findMarker, leaksIntoContent } from "./markers.ts";
import { declares } from "./schema/subschema.ts";
import type { Validators } from "./schema/validators.ts";
import { SchemaView } from "./schema/view.ts";
import type { Policy } from "./types.ts";
import { findUnknownKeys } from "./unknown-keys.ts";

export const ENVELOPE_KEYS: readonly string[] = ["arguments", "input", "parameters"];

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

/** The top-level fields whose text has swallowed another field, each with that field's name. */
export function findSwallowed(call: unknown, view: SchemaView): [field: string, swallowed: string][] {
  if (!isRecord(call)) return [];
  const isAbsent = (name: string): boolean => !Object.hasOwn(call, name) && declares(view.reach(view.root), name);
  return Object.entries(call).flatMap(([field, value]) => {
    const swallowed = typeof value === "string" ? swallowedField(value, field, isAbsent) : undefined;
    return swallowed === undefined ? [] : [[field, swallowed] as [string, string]];
  });
}

/** Whether a call may pass its schema and yet have a field that the tool ignores or, being blank, refuses. */
export function hasDoubtfulField(call: unknown, view: SchemaView, { builtIn = {} }: Policy): boolean {
  const neverBlank = [...(builtIn.blanks ?? []), ...Object.keys(builtIn.labels ?? {})];
  return neverBlank.some((field) => dig(call, field) === "") || findUnknownKeys(view, call).length > 0;
}

function mayBeEnvelope(value: unknown): boolean {
  const keys = isRecord(value) ? Object.keys(value) : [];
  return keys.length === 1 && ENVELOPE_KEYS.includes(keys[0] as string);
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
