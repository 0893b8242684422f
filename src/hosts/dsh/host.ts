import type { HookHost } from "../../protocols/hook/dialect.ts";
import { streamedArguments } from "../../session/sent-arguments.ts";
import { dig, textOf } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { learnFromSessionLog } from "./session-log.ts";
import { BUILT_INS } from "./tools.ts";

export const dsh: Host & HookHost = {
  hooks: () => [dsh, dshCodex],
  wiring: async () => (await import("./wiring.ts")).dshWiring,
  logFormat: async () => (await import("./replay.ts")).dshSessionLogs,
  name: "dsh",
  catalog: "dsh",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  learn: learnFromSessionLog,
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: (payload) => [textOf(payload.transcript_path) ?? []].flat(),
  isRefusal: (response) => /^Error: (?:invalid arguments|unknown tool)/.test(response),
};

/** The Codex bridge reduces every input to `{command}`, so the payload's own arguments are never judged. */
export const dshCodex: HookHost = {
  ...dsh,
  name: "dsh-codex",
  async restore(call, payload, event) {
    const log = textOf(payload.transcript_path);
    const { findLoggedArguments } = await import("./logged-call.ts");
    const text =
      log && call.id
        ? await findLoggedArguments(log, call.id, call.tool, event === "PreToolUse").catch(() => undefined)
        : undefined;
    if (text === undefined) return { ...call, arguments: "withheld" };
    const logged = streamedArguments(text);
    const sameCommand = textOf(dig(logged.value, "command")) === textOf(dig(payload, "tool_input", "command"));
    return { ...call, arguments: sameCommand ? logged : "withheld" };
  },
};
