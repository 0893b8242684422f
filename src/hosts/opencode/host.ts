// OpenCode 1, OpenCode 2 and Kilo, which is a fork of OpenCode 1: their built-in tools.
import type { BuiltIns } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import type { HostTools } from "../../session/turn.ts";
import { isRecord } from "../../util/values.ts";
import { builtIn, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";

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

const pathForms = ["relative", "home"] as const;

const BUILT_INS_2: BuiltIns = {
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

/**
 * OpenCode adds `additionalProperties: false` to every MCP schema in its requests, but never refuses a call for it:
 * version 1 passes an undeclared field on, and version 2 drops it.
 */
function ownSchema(_tool: string, schema: JsonSchema): JsonSchema {
  if (!isRecord(schema) || schema.additionalProperties !== false) return schema;
  const { additionalProperties: _added, ...own } = schema;
  return own;
}

export const openCode2: HostTools = {
  name: "opencode",
  catalog: "opencode",
  bundledSchemas: async () => (await import("./schemas-2.json")).default,
  builtIns: BUILT_INS_2,
  ownSchema,
  resumes: ["limit"],
};

export const openCode: Host = {
  name: "opencode",
  catalog: "opencode",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  ownSchema,
  majors: { 2: openCode2 },
  wiring: async () => (await import("./install.ts")).wiringFor("opencode"),
  logFormat: async () => (await import("./replay.ts")).openCodeHistory(openCode),
};

/** Kilo has more tools than OpenCode 1, and its own folders. */
export const kilo: Host = {
  ...openCode,
  name: "kilo",
  catalog: "kilo",
  bundledSchemas: async () => (await import("./schemas-kilo.json")).default,
  majors: {},
  wiring: async () => (await import("./install.ts")).wiringFor("kilo"),
  logFormat: async () => (await import("./replay.ts")).openCodeHistory(kilo),
};
