// Hermes Agent: its built-in tools, and what it does by itself. Its plugin is in hooks-config/hermes, which users copy.
import type { BuiltIns } from "../../engine/tools.ts";
import { builtIn, type FileBehaviour, GREP_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";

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

/** How Hermes's file tools answer a repeated call: with a stub, or with a warning or refusal that counts the repeats. */
const REPEATED =
  /"(?:dedup": true|already_(?:read|searched)": \d|_warning": "You have (?:read|run) this exact|_hint": "This is failure #)/;
/** Hermes's own guardrail warns when one of these gives the same result again, and when any call fails again. */
const WATCHED =
  /^(?:read_file|search_files|web_(?:search|extract)|session_search|browser_(?:snapshot|console|get_images))$/;

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  builtIns: BUILT_INS,
  resumes: ["empty", "reasoning", "limit"],
  wrapper: { tool: "tool_call", isRequired: true },
  meansUnchanged: ({ text }) => REPEATED.test(text),
  warnsOfLoop: (_loop, tool, { failed }) => failed || WATCHED.test(tool),
  wiring: async () => (await import("./install.ts")).hermesWiring,
  logFormat: async () => (await import("./replay.ts")).hermesHistory(hermes),
};
