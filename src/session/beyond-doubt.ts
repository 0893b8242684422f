import { isPlainlyValid } from "../engine/screen.ts";
import type { JsonSchema, MarkerFamily, Policy } from "../engine/types.ts";
import { plainlyFits } from "../schemas/plain-fit.ts";

/** The engine's own first look at a call, without a compiled validator. */
export function isBeyondDoubt(
  value: unknown,
  schema: JsonSchema | undefined,
  markerFamilies: readonly MarkerFamily[],
): boolean {
  if (schema === undefined || value === undefined) return false;
  const fits = (whole: unknown): boolean => plainlyFits(schema, whole);
  const policy: Policy = { markerFamilies, disabledRules: new Set(), aliases: {}, repairWithoutSchema: false };
  return isPlainlyValid(value, { schema, at: () => fits }, policy);
}
