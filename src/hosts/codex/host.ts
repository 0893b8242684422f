import type { HookDialect } from "../../entries/hook/dialect.ts";
import { textOf } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { codexHome } from "./folders.ts";
import { BUILT_INS, ownSchema } from "./tools.ts";

export const codex: Host & HookDialect = {
  name: "codex",
  catalog: "codex",
  builtIns: BUILT_INS,
  ownSchema,
  program: async () => (await import("./proxied.ts")).codexProgram,
  proxied: async () => (await import("./proxied.ts")).proxiedCodex,
  historyFolder: () => `${codexHome()}/sessions`,
  hooks: () => [codex],
  // DSH's Codex bridge sends a turn's number in place of this UUID.
  isUnmistakable: (payload) => /^[\da-f]{8}-[\da-f-]{27}$/.test(textOf(payload.turn_id) ?? ""),
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: () => [],
  // A built-in arrives as `Bash` or `apply_patch` with one `command`, which is not what the model sent.
  restore: (call) => (call.tool.startsWith("mcp__") ? call : { ...call, lacks: "withheld" }),
  // No hook fires for a call that Codex refuses.
  isRefusal: () => false,
};
