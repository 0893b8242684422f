// A proxy cannot deny a call, and some host runs each kind of broken one. So a blocked call is renamed to a tool that
// no host has. Its arguments carry all that later requests need, so a conversation outlives the proxy's process.

import { dig, isRecord, textOf, tryParse } from "../../util/values.ts";
import type { StreamCall } from "../stream/parts.ts";

export const STOPPED_TOOL = "tool_repair_stopped";

type Call = Omit<StreamCall, "id">;

export interface StoppedCall {
  guidance: string;
  /** Absent when the model made no call, but tried to in its text. */
  sent?: Call;
}

export function disguise({ guidance, sent }: StoppedCall): Call {
  // Providers refuse a history in which a call's arguments are not a JSON object.
  const carried = sent && isRecord(tryParse(sent.arguments)) ? sent.arguments : undefined;
  return { tool: STOPPED_TOOL, arguments: JSON.stringify({ tool: sent?.tool, guidance, arguments: carried }) };
}

/** Reads the arguments of a disguised call, as text or as a value. */
export function reveal(disguised: unknown): StoppedCall | undefined {
  const fields = typeof disguised === "string" ? tryParse(disguised) : disguised;
  const [guidance, tool, text = ""] = ["guidance", "tool", "arguments"].map((key) => textOf(dig(fields, key)));
  if (guidance === undefined) return undefined;
  return tool ? { guidance, sent: { tool, arguments: isRecord(tryParse(text)) ? text : "{}" } } : { guidance };
}
