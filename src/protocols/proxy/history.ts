// Makes a request's history read as if the host itself had stopped our blocked calls and added our notes.
import { listOf } from "../../util/values.ts";
import type { JsonEdit } from "../formats/json-edits.ts";
import { type PastCall, type PastResult, textIn } from "./formats/format.ts";
import type { ModelRequest } from "./model-request.ts";
import type { Note, Notes } from "./notes.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { reveal, STOPPED_TOOL, type StoppedCall } from "./stopped-call.ts";

/** Asked only about a call that is known not to fit its schema, so a loose test is seldom wrong. */
const FAILURE_WORDS =
  /error|\b(err|fail(s|ed|ure)?|invalid|must|required|missing|unknown|unsupported|unrecognized|not found|cannot)\b/i;
const FAILURE_WORDS_WITHIN = 300;

/** Hosts append these to whatever result comes last, and they can hold the user's next message. */
const REMINDER = "<system-reminder>";

function hasFailed(result: PastResult, host: ProxiedHost | undefined): boolean {
  const text = textIn(result.content);
  return result.failed ?? host?.hasFailed?.(text) ?? FAILURE_WORDS.test(text.slice(0, FAILURE_WORDS_WITHIN));
}

/** Puts the guidance in place of the host's complaint about a tool that it does not have. */
function withGuidance(result: PastResult, { guidance, sent }: StoppedCall, textType: string): JsonEdit {
  const complaint = textIn(result.content);
  const reminderAt = complaint.indexOf(REMINDER);
  const text = reminderAt < 0 ? guidance : `${guidance}\n\n${complaint.slice(reminderAt)}`;
  if (!sent) return result.asUserText(text);
  // The last part may carry a mark for the prompt cache.
  const last = listOf(result.content).at(-1);
  return result.withContent(last ? [{ ...last, type: textType, text }] : text);
}

function withNote(result: PastResult, note: string, textType: string): JsonEdit {
  const { content } = result;
  if (Array.isArray(content)) return result.withContent([...content, { type: textType, text: note }]);
  return result.withContent(typeof content === "string" && content !== "" ? `${content}\n\n${note}` : note);
}

function restore(call: PastCall, { sent }: StoppedCall): JsonEdit[] {
  return sent ? call.replaceWith(sent.tool, sent.arguments) : [call.remove()];
}

export function historyEdits(request: ModelRequest, notes: Notes, host: ProxiedHost | undefined): JsonEdit[] {
  const { history, format } = request;
  const { session } = request.facts;
  const calls = new Map<string, { repeats: number; stopped: StoppedCall | undefined }>();

  function noted(result: PastResult, note: Note | undefined): JsonEdit[] {
    const text = note?.failureNote !== undefined && hasFailed(result, host) ? note.failureNote : note?.note;
    return text === undefined ? [] : [withNote(result, text, format.textType)];
  }

  /** The provider has the call as the model sent it, and refuses a result for a call that it never made. */
  function withoutItsCall(result: PastResult): JsonEdit[] {
    const note = notes.getById(result.id);
    if (note?.action === "blocked")
      return [note.isAdded ? result.asUserText(note.note ?? "") : result.withContent(note.note)];
    return note?.isAdded
      ? [result.asUserText(`Your call ran. Its result:\n${textIn(result.content)}`)]
      : noted(result, note);
  }

  return history.flatMap((entry) => {
    if (entry.kind === "user") return [];
    const call = calls.get(entry.id);
    if (entry.kind === "call") {
      const stopped = entry.tool === STOPPED_TOOL ? reveal(entry.arguments) : undefined;
      calls.set(entry.id, { repeats: call ? call.repeats + 1 : 0, stopped });
      return stopped ? restore(entry, stopped) : [];
    }
    if (!call) return withoutItsCall(entry);
    if (call.stopped) return withGuidance(entry, call.stopped, format.textType);
    return noted(entry, notes.get({ session, id: entry.id, repeats: call.repeats }));
  });
}
