import { isRecord } from "../util/values.ts";
import { wordsOf } from "./fields.ts";

const DRY_RUN = /(?:^| )(?:dry ?run|what ?if|no ?op)(?: only| mode)?$|^dry$/;
/** These words also name ordinary data, such as the text of a preview, so only a plain yes counts. */
const LIKE_DRY_RUN =
  /^(?:is |only )?(?:preview|simulate|simulation|pretend)(?: only| mode| changes)?$|^(?:check|validate|plan|test) (?:only|mode)$/;
const YES = /^(?:true|yes|on|1)$/i;
const NO = /^(?:false|no|off|0|none|null|)$/i;

/** Whether a field of this name asks a tool to show what it would do, and not do it. */
export function asksForDryRun(name: string, { takesText = false } = {}): boolean {
  const words = wordsOf(name);
  return DRY_RUN.test(words) || (!takesText && LIKE_DRY_RUN.test(words));
}

/** Whether this field, or one inside it, turns a dry run on. */
export function holdsDryRun(name: string, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => holdsDryRun(name, item));
  if (isRecord(value)) return Object.entries(value).some(([key, inner]) => holdsDryRun(key, inner));
  const text = String(value).trim();
  return YES.test(text) ? asksForDryRun(name) : !NO.test(text) && DRY_RUN.test(wordsOf(name));
}
