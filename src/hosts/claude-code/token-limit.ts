// A command hook is not told why a reply ended, but the transcript is.
import type { HookCall } from "../../entries/hook/dialect.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn } from "../../util/read.ts";
import { dig, listOf, tryParse } from "../../util/values.ts";

/** Claude Code writes its transcript about every 100 ms, also while a hook runs. */
const LONGEST_WAIT_MILLISECONDS = 250;
const POLL_MILLISECONDS = 10;
/** Room for the records that follow the call's own. */
const TAIL_BYTES = 64 * 1024;

const FILE_WRITERS = ["Write", "Edit", "NotebookEdit"];
const LONG_CALL = 1000;

/** The wait takes several times as long as the check, so it is kept for the calls that the limit usually falls in. */
export function isWorthWaitingFor({ tool, arguments: text }: HookCall): boolean {
  return FILE_WRITERS.includes(tool) || text.length >= LONG_CALL;
}

/** Each block of a reply is a record of its own. Gives `undefined` if the call is not in the transcript yet. */
async function readEnding({ id: callId, arguments: text }: HookCall, transcript: string): Promise<boolean | undefined> {
  const size = bytesIn(transcript);
  let reply: unknown;
  let isLastCall = false;
  for await (const { lines } of readLogChunks(transcript, Math.max(0, size - TAIL_BYTES - 4 * text.length), size)) {
    if (!reply && !lines.includes(JSON.stringify(callId))) continue;
    for (const line of linesWith(lines, '"tool_use')) {
      const message = dig(tryParse(line), "message");
      for (const block of listOf(dig(message, "content"))) {
        const isCall = dig(block, "type") === "tool_use";
        if (isCall && dig(block, "id") === callId) [reply, isLastCall] = [message, true];
        else if (isCall && dig(message, "id") === dig(reply, "id")) isLastCall = false;
        // Providers reuse ids, so a call that has its result is an earlier one.
        else if (dig(block, "tool_use_id") === callId) reply = undefined;
      }
    }
  }
  return reply === undefined ? undefined : isLastCall && dig(reply, "stop_reason") === "max_tokens";
}

/** Whether a call that has not run yet is the last of a reply that hit the token limit. */
export async function isLastAtTokenLimit(call: HookCall, transcript: string, mayWait: boolean): Promise<boolean> {
  const deadline = Date.now() + (mayWait ? LONGEST_WAIT_MILLISECONDS : 0);
  if (call.id === undefined || bytesIn(transcript) === 0) return false;
  for (;;) {
    const isAtLimit = await readEnding(call, transcript);
    if (isAtLimit !== undefined || Date.now() >= deadline) return isAtLimit ?? false;
    await Bun.sleep(POLL_MILLISECONDS);
  }
}
