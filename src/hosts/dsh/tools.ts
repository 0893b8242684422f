import type { BuiltIns } from "../../engine/tools.ts";
import { builtIn, type FileBehaviour, fileTool, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

const SHELL_FIELDS = ["command", "workdir", "run_in_background"];

const EDITOR: FileBehaviour = { pathForms: [], evensLineEnds: false };

export const BUILT_INS: BuiltIns = {
  read: builtIn("read", ["file_path"]),
  read_image: builtIn("other", ["file_path"], { readsOnly: true }),
  write: builtIn("write", ["file_path", "content"]),
  edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"]),
  str_replace_editor: builtIn("other", ["path", "old_str", "new_str", "file_text"], {
    files: [
      fileTool("read", ["path"], { ...EDITOR, command: "view" }),
      fileTool("write", ["path", "file_text"], { ...EDITOR, command: "create" }),
      fileTool("edit", ["path", "old_str", "new_str"], { ...EDITOR, command: "str_replace" }),
    ],
  }),
  bash: builtIn("shell", SHELL_FIELDS, { labels: { description: "command" } }),
  pwsh: builtIn("other", SHELL_FIELDS, { runsCommands: true, labels: { description: "command" } }),
  glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep: builtIn("grep", ["pattern", "include"], { aliases: GREP_ALIASES }),
  todo_write: builtIn("todos", ["todos"]),
  web_search: builtIn("search", [], { aliases: { queries: ["query"] } }),
  subagent: builtIn("agent", []),
  skill: builtIn("skill", ["name"]),
  job_output: { waits: true },
  job_list: { waits: true },
  list_agents: { waits: true },
};
