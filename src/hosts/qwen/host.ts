// Qwen Code: its built-in tools, and the payloads of its command hooks.
import type { BuiltIns } from "../../engine/tools.ts";
import type { HookDialect } from "../../entries/hook/payload.ts";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { textOf } from "../../util/values.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";

const behaviour: FileBehaviour = { pathForms: [], straightens: "punctuation" };
const writing: FileBehaviour = {
  ...behaviour,
  success: /^(?:Successfully |Created new file|The file: .* has been updated)/,
};

export const BUILT_INS: BuiltIns = {
  read_file: builtIn("read", ["file_path"], { behaviour }),
  write_file: builtIn("write", ["file_path", "content"], { behaviour: writing }),
  edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"], { behaviour: writing }),
  notebook_edit: builtIn("other", ["notebook_path"]),
  run_shell_command: builtIn("shell", ["command", "is_background"]),
  glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep_search: builtIn("grep", ["pattern", "path", "glob"]),
  web_fetch: builtIn("fetch", ["url"]),
  todo_write: builtIn("todos", ["todos"]),
  agent: builtIn("agent", ["subagent_type"]),
  skill: builtIn("skill", ["skill"]),
  list_directory: { readsOnly: true },
  list_agents: { waits: true },
  monitor: { waits: true },
  loop_wakeup: { waits: true },
};

export const qwen: Host & HookDialect = {
  name: "qwen",
  catalog: "qwen",
  builtIns: BUILT_INS,
  wrapper: { tool: "tool_call", isRequired: false },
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
  // Qwen Code makes up a new `tool_use_id` for each hook, except in a batch. The model's id is in `tool_call_id`.
  restore: (call, payload) => ({ ...call, id: textOf(payload.tool_call_id) ?? call.id }),
  // It runs its hooks on calls that it has validated and coerced.
  validatesItself: () => true,
  isRefusal: () => false,
};
