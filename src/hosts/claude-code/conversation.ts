// What the hooks and the mod, which see no request, can learn of the conversation from the transcript.
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn } from "../../util/read.ts";
import { contentText, dig, listOf, tryParse } from "../../util/values.ts";

/** A model repeats a blocked call within a few replies. */
const RECENT_BYTES = 4 * 1024 * 1024;

/** The `field` of each record of one type. */
async function* recordsIn(transcript: string, type: string, field: string, lastBytes: number): AsyncGenerator<unknown> {
  const size = bytesIn(transcript);
  if (size === 0) return;
  for await (const { lines } of readLogChunks(transcript, Math.max(0, size - lastBytes), size))
    for (const record of Array.from(linesWith(lines, `"${type}"`), tryParse))
      if (dig(record, "type") === type) yield dig(record, field);
}

/** Tool results are user messages too. */
export function historyIn(transcript = ""): Promise<string[]> {
  return Array.fromAsync(recordsIn(transcript, "user", "message", Number.POSITIVE_INFINITY), contentText);
}

/** The system prompt, and whatever else Claude Code attaches to the conversation. Each is given as JSON, and only once. */
export async function instructionsIn(transcript = ""): Promise<string[]> {
  const attachments = new Set<string>();
  for await (const attachment of recordsIn(transcript, "attachment", "attachment", Number.POSITIVE_INFINITY))
    attachments.add(JSON.stringify(attachment ?? ""));
  return [...attachments];
}

/** Whether another reply follows the one that made this call, if the transcript holds that one. */
export async function hasLaterReply(callId: string, transcript = ""): Promise<boolean | undefined> {
  const replies = await Array.fromAsync(recordsIn(transcript, "assistant", "message", RECENT_BYTES));
  const maker = replies.findLast((reply) => listOf(dig(reply, "content")).some((block) => dig(block, "id") === callId));
  return maker === undefined ? undefined : dig(maker, "id") !== dig(replies.at(-1), "id");
}
