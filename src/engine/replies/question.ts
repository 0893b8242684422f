import { PREFIX } from "../messages.ts";
import type { ReplyOutcome } from "./outcome.ts";

const HEADLINE = `${PREFIX} The reply ended with a tool call written as text, so nothing ran.`;
const IF_SHOWN = "If you only meant to show it, do not write it again.";

/** What the model is asked about a leak that has not run. */
export function questionOn({ leak }: Pick<ReplyOutcome, "leak">): string {
  const how = leak?.fault === undefined ? "again" : "again, corrected,";
  const request = `${IF_SHOWN} If you meant it to run, send it ${how} as a real tool call, with no other text.`;
  return [HEADLINE, leak?.fault, request].filter(Boolean).join("\n");
}
