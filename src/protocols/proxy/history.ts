// Makes a request's history read as if the client itself had kept our notes.
import type { SentCall } from "../../engine/check-call.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { type PastEntry, type PastResult, textIn } from "../formats/format.ts";
import type { JsonEdit } from "../formats/json-edits.ts";
import { asObjectText } from "../formats/request.ts";

/** Version 0.2 gave this name to a call that it stopped, and put the real call and the note in its arguments. */
export const STOPPED_TOOL = "tool_repair_stopped";

/** Hosts append these to whatever result comes last, and they can hold the user's next message. */
const REMINDER = "<system-reminder>";

interface Stopped {
  note: string;
  /** Absent where the model made no call, but tried to in its text. */
  sent: SentCall | undefined;
}

function decodeStopped(argumentText: string): Stopped | undefined {
  const fields = tryParse(argumentText);
  const [note, tool, text = ""] = ["guidance", "tool", "arguments"].map((key) => textOf(dig(fields, key)));
  return note ? { note, sent: tool ? { tool, arguments: asObjectText(text) } : undefined } : undefined;
}

/** Puts the note in place of the host's complaint about a tool that it does not have. */
function restoreResult(result: PastResult, { note, sent }: Stopped, textType: string): JsonEdit[] {
  const complaint = textIn(result.content);
  const reminderAt = complaint.indexOf(REMINDER);
  const text = reminderAt < 0 ? note : `${note}\n\n${complaint.slice(reminderAt)}`;
  if (!sent) return [result.asUserMessage(text)];
  // The last part may carry a mark for the prompt cache.
  const last = listOf(result.content).at(-1);
  return result.withContent(last ? [{ ...last, type: textType, text }] : text, sent.tool);
}

export function restoreStopped(history: readonly PastEntry[], textType: string): JsonEdit[] {
  const byId = new Map<string, Stopped | undefined>();
  return history.flatMap((entry) => {
    if (entry.kind !== "call" && entry.kind !== "result") return [];
    if (entry.kind === "call")
      byId.set(entry.id, entry.tool === STOPPED_TOOL ? decodeStopped(entry.arguments) : undefined);
    const stopped = byId.get(entry.id);
    if (!stopped) return [];
    if (entry.kind === "result") return restoreResult(entry, stopped, textType);
    return stopped.sent ? entry.replaceWith(stopped.sent) : [entry.remove()];
  });
}

export function withNote(content: unknown, note: string | undefined, textType: string): unknown {
  if (note === undefined) return content;
  if (Array.isArray(content)) return [...content, { type: textType, text: note }];
  return typeof content === "string" && content !== "" ? `${content}\n\n${note}` : note;
}
