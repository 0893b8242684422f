import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  Read: builtIn("read", ["file_path"], { blanks: ["pages"] }),
  Write: builtIn("write", ["file_path", "content"]),
  Edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"]),
  NotebookEdit: builtIn("other", ["notebook_path"]),
  Bash: builtIn("shell", ["command", "run_in_background"]),
  Glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  Grep: builtIn("grep", ["pattern", "glob"], { aliases: GREP_ALIASES }),
  WebFetch: builtIn("fetch", ["url"]),
  WebSearch: builtIn("search", []),
  TodoWrite: builtIn("todos", ["todos"]),
  Agent: builtIn("agent", ["subagent_type"]),
  Skill: builtIn("skill", ["skill"]),
};
