import type { SentCall } from "../../engine/check-call.ts";
import { MAX_PAYLOAD_BYTES } from "../../engine/limits.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn } from "../../util/read.ts";
import { canonicalText, dig, listOf, tryParse } from "../../util/values.ts";
import { resultIn } from "./session-log.ts";

/** The call is among the last events, but may itself be large. */
const TAIL_BYTES = [8 * 1024, 64 * 1024, 1024 * 1024, MAX_PAYLOAD_BYTES];

function callsInEvent(event: unknown): unknown[] {
  const data = dig(event, "data");
  if (dig(event, "type") === "assistant/message") return listOf(dig(data, "message", "content"));
  return dig(event, "type") === "tool/call" ? [data] : [];
}

/**
 * The raw arguments of a call, from the end of the session log. Some providers use an id again, so before the call
 * runs, a logged one that already has its result is an earlier call.
 */
export async function findLoggedArguments(
  path: string,
  id: string,
  tool: string,
  pending: boolean,
): Promise<string | undefined> {
  const size = bytesIn(path);
  for (const tail of pending ? TAIL_BYTES.slice(0, -1) : TAIL_BYTES) {
    let found: string | undefined;
    let answered = false;
    for await (const { lines } of readLogChunks(path, Math.max(0, size - tail), size)) {
      for (const line of linesWith(lines, JSON.stringify(id))) {
        const event = tryParse(line);
        answered ||= resultIn(event)?.id === id;
        const call = callsInEvent(event).find(
          (each) => (dig(each, "callId") ?? dig(each, "id")) === id && dig(each, "name") === tool,
        );
        const text = dig(call, "arguments");
        if (typeof text === "string") [found, answered] = [text, false];
      }
    }
    if (found !== undefined) return pending && answered ? undefined : found;
    if (tail >= size) break;
  }
  return undefined;
}

/** A model repeats a blocked call within a few steps, in each of which the log holds the call's text several times. */
function recentBytesFor(call: SentCall): number {
  return 256 * 1024 + 32 * call.arguments.length;
}

/** How often the end of the session's log shows that we blocked this same call. */
export async function countBlocks(path: string, call: SentCall): Promise<number> {
  const size = bytesIn(path);
  const normalised = (text: string): string => canonicalText(tryParse(text) ?? text);
  const value = normalised(call.arguments);
  const isSame = (tool: unknown, text: unknown): boolean =>
    tool === call.tool && normalised(String(text || "{}")) === value;
  const isOurBlock = (content: unknown): boolean => wasBlockedByUs(dig(listOf(content)[0], "text"));
  const unanswered = new Set<unknown>();
  let count = 0;
  for await (const { lines } of readLogChunks(path, Math.max(0, size - recentBytesFor(call)), size)) {
    for (const event of [...linesWith(lines, '"tool/')].map(tryParse)) {
      const [type, data, result] = [dig(event, "type"), dig(event, "data"), resultIn(event)];
      if (type === "tool/call" && isSame(dig(data, "name"), dig(data, "arguments")))
        unanswered.add(dig(data, "callId"));
      if (result && unanswered.delete(result.id) && isOurBlock(result.content)) count++;
      // A call that a program makes in Code Mode is logged with its result, in one event.
      const isFromCode = type === "tool/code-dispatch" || type === "tool/ptc-dispatch";
      if (
        isFromCode &&
        isOurBlock(dig(data, "content")) &&
        isSame(dig(data, "name"), JSON.stringify(dig(data, "arguments")))
      )
        count++;
    }
  }
  return count;
}
