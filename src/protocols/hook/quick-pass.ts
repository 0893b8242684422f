import { statePath } from "../../config/home.ts";
import { MARKER_FAMILIES } from "../../engine/markers.ts";
import { indexedSchema, indexPathOf, readIndex } from "../../schemas/log-index.ts";
import { isBeyondDoubt } from "../../session/beyond-doubt.ts";
import { sessionFolder } from "../../session/session-folder.ts";
import { bytesIn } from "../../util/read.ts";
import { isRecord } from "../../util/values.ts";

/** One of these is in every line by which a host's log announces tools. */
const SCHEMA_CLUES = ['"input_schema"', '"request/header"'];

/**
 * Whether this is the commonest payload, to which the answer is nothing on any host, model and mode: a plainly valid
 * call, before it runs, in a session whose log is indexed. `false` only means that the full check has to decide.
 */
export async function passesQuickly(payload: unknown): Promise<boolean> {
  if (!isRecord(payload) || payload.hook_event_name !== "PreToolUse") return false;
  // A subagent has a log of its own, and the Codex bridge's input is not the call's.
  if ("agent_id" in payload || "turn_id" in payload) return false;
  const { session_id: session, transcript_path: log, tool_name: tool, tool_input: input } = payload;
  if (typeof session !== "string" || typeof log !== "string" || typeof tool !== "string" || !isRecord(input))
    return false;

  const size = bytesIn(log);
  const index = size > 0 ? await readIndex(indexPathOf(sessionFolder(session), log), log, size) : undefined;
  if (!index?.recentLines) return false;
  for (const clue of SCHEMA_CLUES) if (index.recentLines.includes(clue)) return false;
  if (!isBeyondDoubt(input, indexedSchema(index, tool), MARKER_FAMILIES)) return false;
  if (bytesIn(statePath("config.json")) === 0) return true;
  return !(await (await import("../../config/load.ts")).loadConfig()).given.debug;
}
