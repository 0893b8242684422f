import type { BuiltIns } from "../../engine/built-in.ts";
import { builtIn, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";

const pathForms = ["relative", "home"] as const;

export const BUILT_INS: BuiltIns = {
  read: builtIn("read", ["path"], { behaviour: { pathForms } }),
  write: builtIn("write", ["path", "content"], { behaviour: { pathForms } }),
  edit: builtIn("edit", ["path", "oldString", "newString", "replaceAll"], {
    behaviour: { pathForms, straightens: "punctuation" },
  }),
  shell: builtIn("shell", ["command", "workdir", "background"]),
  glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep: builtIn("grep", ["pattern", "include"], { aliases: GREP_ALIASES }),
  webfetch: builtIn("fetch", ["url"]),
  websearch: builtIn("search", []),
  todowrite: builtIn("todos", ["todos"]),
  subagent: builtIn("agent", ["background"], { aliases: { agent: ["subagent_type", "subagentType"] } }),
  skill: builtIn("skill", [], { aliases: { id: ["skill", "name", "skill_name"] } }),
  execute: { runsCommands: true },
};
