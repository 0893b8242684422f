import { MAX_PAYLOAD_BYTES } from "../../engine/limits.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn } from "../../util/read.ts";
import { dig, listOf, tryParse } from "../../util/values.ts";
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
