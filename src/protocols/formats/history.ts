// Keeps a request's history acceptable to strict providers, which would refuse every later request too.
import { isRecord, tryParse } from "../../util/values.ts";
import type { PastCall, PastEntry } from "./format.ts";
import type { JsonEdit } from "./json-edits.ts";

const NO_NAME = "unnamed_tool";

/** Providers parse the arguments of past calls for their chat template. */
export function asObjectText(text: string): string {
  return isRecord(tryParse(text)) ? text : "{}";
}

function correct(call: PastCall): JsonEdit[] {
  if (call.opaque) return [];
  const text = asObjectText(call.arguments);
  return call.tool && text === call.arguments ? [] : call.replaceWith({ tool: call.tool || NO_NAME, arguments: text });
}

/** Gives a name to a call that has none, an object for arguments that are none, and words to an empty reply. */
export function editsForStrictProviders(history: readonly PastEntry[]): JsonEdit[] {
  return history.flatMap((entry, at) => {
    if (entry.kind === "call") return correct(entry);
    // A last message of the model's is the start of the reply that is asked for.
    return entry.kind === "reply" && at < history.length - 1 ? entry.fillIn() : [];
  });
}
