import { isRecord } from "../util/values.ts";
import { isContent, isPath } from "./fields.ts";
import { checkDepth, startClock } from "./limits.ts";
import { withoutAutolinks } from "./links.ts";
import { findMarker, leaksIntoContent } from "./markers.ts";
import type { Validators } from "./schema/validators.ts";
import type { MarkerFamily, Policy } from "./types.ts";

export const ENVELOPE_KEYS: readonly string[] = ["arguments", "input", "parameters"];

/** Whether a key or string holds an autolink or a leaked marker. */
export function isSuspect(value: unknown, families: readonly MarkerFamily[], name = "", depth = 0): boolean {
  checkDepth(depth);
  if (typeof value === "string") {
    if (findMarker(value, families) >= 0 && (!isContent(name, value) || leaksIntoContent(value, families))) return true;
    return !value.includes("\n") && value.includes("](") && isPath(name, value) && withoutAutolinks(value) !== value;
  }
  if (Array.isArray(value)) return value.some((item) => isSuspect(item, families, name, depth + 1));
  if (!isRecord(value)) return false;
  return Object.keys(value).some(
    (key) => findMarker(key, families) >= 0 || isSuspect(value[key], families, key, depth + 1),
  );
}

function mayBeEnvelope(value: unknown): boolean {
  const keys = isRecord(value) ? Object.keys(value) : [];
  return keys.length === 1 && ENVELOPE_KEYS.includes(keys[0] as string);
}

/**
 * Whether parsed arguments are valid beyond doubt. This is all that most calls need, so it loads no rule;
 * `false` only means that `judge` has to decide.
 */
export function isPlainlyValid(value: unknown, validators: Validators, policy: Policy): boolean {
  startClock();
  try {
    return !mayBeEnvelope(value) && !isSuspect(value, policy.markerFamilies) && validators.at("")(value);
  } catch {
    return false;
  }
}
