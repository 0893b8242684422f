// DeepSeek Harness (DSH), and the payloads of the two bridges through which it runs command hooks.
import type { HookDialect, Payload } from "../../entries/hook/payload.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { findSessionLog } from "./folders.ts";
import { countBlocks, findLoggedArguments, hasSeenResult, learnFromSessionLog } from "./session-log.ts";
import { BUILT_INS } from "./tools.ts";

const LOG_PATH = /(?:^|[\\/])session(?:\.v\d+)?\.jsonl$|\.jsonl\.zstd$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Bridges after 0.1.0-rc.8 send no path. */
function logOf({ transcript_path: path, session_id: id }: Payload): string | undefined {
  const session = textOf(id);
  return textOf(path) ?? (session && findSessionLog(session));
}

export const dsh: Host & HookDialect = {
  hooks: () => [dsh, dshCodex],
  wiring: async () => (await import("./install.ts")).dshWiring,
  logFormat: async () => (await import("./replay.ts")).dshSessionLogs(dsh),
  name: "dsh",
  catalog: "dsh",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  resumes: ["empty"],
  learn: learnFromSessionLog,
  // Without a log path, the tool's name decides: Claude Code's built-ins start with a capital, and DSH's do not.
  recognises: ({ transcript_path: log, tool_name: tool }) =>
    log === "" ? !/^[A-Z]/.test(String(tool)) : LOG_PATH.test(textOf(log) ?? ""),
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: (payload) => [logOf(payload) ?? []].flat(),
  isRefusal: (response) => /^Error: (?:invalid arguments|unknown tool)/.test(response),
  async hasSeenResult(callId, payload) {
    const log = logOf(payload);
    return !log || hasSeenResult(log, callId);
  },
  async timesBlocked(call, payload) {
    const log = logOf(payload);
    // Without a log we cannot tell whether the call was blocked before. Assuming so avoids blocking it for ever.
    return log ? countBlocks(log, call) : 1;
  },
};

/** The Codex bridge reduces every input to `{command}`, so the payload's own arguments are never checked. */
const dshCodex: HookDialect = {
  ...dsh,
  name: "dsh-codex",
  // The bridge numbers its turns, where Codex itself sends a UUID.
  isUnmistakable: (payload) => "turn_id" in payload && !("prompt_id" in payload) && !UUID.test(String(payload.turn_id)),
  labelsModel: true,
  async restore(call, payload, event) {
    const log = logOf(payload);
    const text =
      log && call.id
        ? await findLoggedArguments(log, call.id, call.tool, event === "PreToolUse").catch(() => undefined)
        : undefined;
    if (text === undefined) return { ...call, lacks: "withheld" };
    const sameCommand = textOf(dig(tryParse(text), "command")) === textOf(dig(payload, "tool_input", "command"));
    return sameCommand ? { ...call, arguments: text || "{}" } : { ...call, lacks: "withheld" };
  },
};
