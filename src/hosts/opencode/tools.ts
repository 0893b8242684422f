import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  read: builtIn("read", ["filePath"]),
  write: builtIn("write", ["filePath", "content"]),
  edit: builtIn("edit", ["filePath", "oldString", "newString", "replaceAll"]),
  bash: builtIn("shell", ["command", "workdir"]),
  glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep: builtIn("grep", ["pattern", "include"], { aliases: GREP_ALIASES }),
  webfetch: builtIn("fetch", ["url"]),
  todowrite: builtIn("todos", ["todos"]),
  task: builtIn("agent", ["subagent_type"]),
  skill: builtIn("skill", ["name"]),
  // Only Kilo has these.
  background_process: { waits: true, runsCommands: true },
  schedule_wakeup: { waits: true },
  board_read: { waits: true },
};
