import type { HookDialect } from "../../protocols/hook/dialect.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { learnFromSessionLog } from "./session-log.ts";
import { BUILT_INS } from "./tools.ts";

export const dsh: Host & HookDialect = {
  hooks: () => [dsh, dshCodex],
  wiring: async () => (await import("./wiring.ts")).dshWiring,
  logFormat: async () => (await import("./replay.ts")).dshSessionLogs,
  name: "dsh",
  catalog: "dsh",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  learn: learnFromSessionLog,
  recognises: ({ transcript_path: log }) => /(?:^|[\\/])session\.jsonl$|\.jsonl\.zstd$/.test(textOf(log) ?? ""),
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: (payload) => [textOf(payload.transcript_path) ?? []].flat(),
  isRefusal: (response) => /^Error: (?:invalid arguments|unknown tool)/.test(response),
};

/** The Codex bridge reduces every input to `{command}`, so the payload's own arguments are never judged. */
export const dshCodex: HookDialect = {
  ...dsh,
  name: "dsh-codex",
  isUnmistakable: (payload) => "turn_id" in payload && !("prompt_id" in payload),
  labelsModel: true,
  async restore(call, payload, event) {
    const log = textOf(payload.transcript_path);
    const { findLoggedArguments } = await import("./logged-call.ts");
    const text =
      log && call.callId
        ? await findLoggedArguments(log, call.callId, call.tool, event === "PreToolUse").catch(() => undefined)
        : undefined;
    if (text === undefined) return { ...call, lacks: "withheld" };
    const sameCommand = textOf(dig(tryParse(text), "command")) === textOf(dig(payload, "tool_input", "command"));
    return sameCommand ? { ...call, arguments: text || "{}" } : { ...call, lacks: "withheld" };
  },
};
