import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

const behaviour: FileBehaviour = {
  pathForms: ["relative", "home"],
  refusesCarriageReturns: true,
  straightens: "quotes",
};
const reading: FileBehaviour = { ...behaviour, success: /^ *\d+[\t→]/m };
const writing: FileBehaviour = { ...behaviour, success: /^(?:File created successfully|The file .* has been updated)/ };

export const BUILT_INS: BuiltIns = {
  Read: builtIn("read", ["file_path"], { behaviour: reading, blanks: ["pages"] }),
  Write: builtIn("write", ["file_path", "content"], { behaviour: writing }),
  Edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"], { behaviour: writing }),
  NotebookEdit: builtIn("other", ["notebook_path"]),
  Bash: builtIn("shell", ["command", "run_in_background"]),
  Glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  Grep: builtIn("grep", ["pattern", "glob"], { aliases: GREP_ALIASES }),
  WebFetch: builtIn("fetch", ["url"]),
  WebSearch: builtIn("search", []),
  TodoWrite: builtIn("todos", ["todos"]),
  Agent: builtIn("agent", ["subagent_type"]),
  Skill: builtIn("skill", ["skill"]),
  PowerShell: { runsCommands: true },
  // These run git, and change the working folder.
  EnterWorktree: { runsCommands: true },
  ExitWorktree: { runsCommands: true },
  TaskOutput: { waits: true },
  Monitor: { waits: true },
  ScheduleWakeup: { waits: true },
  ListAgents: { waits: true },
};
