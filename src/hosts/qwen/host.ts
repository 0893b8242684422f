import type { HookDialect } from "../../entries/hook/dialect.ts";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { textOf } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";

export const qwen: Host & HookDialect = {
  name: "qwen",
  catalog: "qwen",
  builtIns: BUILT_INS,
  wrapperTool: "tool_call",
  resumes: ["empty", "reasoning", "limit"],
  program: async () => (await import("./proxied.ts")).qwenProgram,
  proxied: async () => (await import("./proxied.ts")).proxiedQwen,
  historyFolder: () =>
    `${expandHome(process.env.QWEN_RUNTIME_DIR || process.env.QWEN_HOME) || `${userHome()}/.qwen`}/projects`,
  hooks: () => [qwen],
  // Its payloads and variables are otherwise like those of Claude Code.
  isUnmistakable: (payload) =>
    "timestamp" in payload &&
    ("tool_call_id" in payload ||
      /########\d/.test(textOf(payload.prompt_id) ?? "") ||
      /[\\/]chats[\\/][^\\/]+$/.test(textOf(payload.transcript_path) ?? "")),
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: () => [],
  // Its `tool_use_id` is made up for each hook, and only the batch has the model's id there.
  restore: (call, payload) => ({ ...call, id: textOf(payload.tool_call_id) ?? call.id }),
  // It runs its hooks on calls that it has validated and coerced.
  validatesItself: () => true,
  isRefusal: () => false,
};
