import { dig, textOf } from "../../engine/json/values.ts";
import type { HookHost } from "../host.ts";
import { streamedArguments } from "../sent-arguments.ts";
import { DSH_ALIASES } from "./aliases.ts";
import { learnFromSessionLog } from "./session-log.ts";

export const dsh: HookHost = {
  name: "dsh",
  catalog: "dsh",
  bundledSchemas: async () => (await import("../../schemas/bundled/dsh.json")).default,
  aliases: DSH_ALIASES,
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
