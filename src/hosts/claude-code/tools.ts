import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, type FileHabits, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

const habits: FileHabits = { pathForms: ["relative", "home"], refusesCarriageReturns: true, straightens: "quotes" };
const reading: FileHabits = { ...habits, success: /^ *\d+[\t→]/m };
const writing: FileHabits = { ...habits, success: /^(?:File created successfully|The file .* has been updated)/ };

export const BUILT_INS: BuiltIns = {
  Read: builtIn("read", ["file_path"], { habits: reading, blanks: ["pages"] }),
  Write: builtIn("write", ["file_path", "content"], { habits: writing }),
  Edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"], { habits: writing }),
  NotebookEdit: builtIn("other", ["notebook_path"]),
  Bash: builtIn("shell", ["command", "run_in_background"]),
  Glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  Grep: builtIn("grep", ["pattern", "glob"], { aliases: GREP_ALIASES }),
  WebFetch: builtIn("fetch", ["url"]),
  WebSearch: builtIn("search", []),
  TodoWrite: builtIn("todos", ["todos"]),
  Agent: builtIn("agent", ["subagent_type"]),
  Skill: builtIn("skill", ["skill"]),
  TaskOutput: { waits: true },
  Monitor: { waits: true },
  ScheduleWakeup: { waits: true },
  ListAgents: { waits: true },
};
