import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, type FileBehaviour, GREP_ALIASES } from "../aliases.ts";

// An edit in LF matches a CRLF file only loosely, and the loose match also shifts the new text.
const behaviour: FileBehaviour = { pathForms: ["relative", "home"], evensLineEnds: false, straightens: "quotes" };

export const BUILT_INS: BuiltIns = {
  read_file: builtIn("read", ["path"], { behaviour }),
  write_file: builtIn("write", ["path", "content"], { behaviour }),
  patch: builtIn("edit", ["path", "old_string", "new_string", "replace_all"], { behaviour }),
  search_files: builtIn("grep", ["pattern", "file_glob"], { aliases: GREP_ALIASES }),
  terminal: builtIn("shell", ["command", "workdir", "background"]),
  todo: builtIn("todos", ["todos"]),
  web_search: builtIn("search", []),
  web_extract: builtIn("fetch", [], { aliases: { urls: ["url"] } }),
  browser_navigate: builtIn("other", ["url"]),
  delegate_task: builtIn("agent", [], { aliases: { goal: ["prompt"] } }),
  skill_view: builtIn("skill", ["name"]),
  process: { waits: true },
};
