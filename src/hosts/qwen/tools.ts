import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES } from "../aliases.ts";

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
