// pi: its folders and its built-in tools.
import { join } from "node:path";
import type { BuiltIns } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { dig, isRecord } from "../../util/values.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";

function agentFolder(): string {
  return expandHome(process.env.PI_CODING_AGENT_DIR) || join(userHome(), ".pi", "agent");
}

function sessionsFolder(): string {
  return expandHome(process.env.PI_CODING_AGENT_SESSION_DIR) || join(agentFolder(), "sessions");
}

const behaviour: FileBehaviour = { pathForms: ["relative", "home", "mention"], straightens: "punctuation" };

export const BUILT_INS: BuiltIns = {
  read: builtIn("read", ["path"], { behaviour }),
  write: builtIn("write", ["path", "content"], { behaviour }),
  edit: builtIn("edit", ["path", "oldText", "newText"], {
    behaviour: { ...behaviour, edits: "edits", editsAtOnce: true },
  }),
  bash: builtIn("shell", ["command"]),
  powershell: builtIn("other", ["command"], { runsCommands: true }),
  find: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep: builtIn("grep", ["pattern", "path", "glob"]),
  ls: builtIn("other", ["path"], { readsOnly: true }),
};

/** pi's `edit` publishes only its list of edits, but also takes the fields of a single edit beside `path`. */
export function ownSchema(tool: string, schema: JsonSchema): JsonSchema {
  const oneEdit = dig(schema, "properties", "edits", "items", "properties");
  if (tool !== "edit" || !isRecord(schema) || !isRecord(oneEdit)) return schema;
  return {
    ...schema,
    properties: { ...(schema.properties as object), ...oneEdit },
    required: ["path"],
    anyOf: [{ required: ["edits"] }, { required: Object.keys(oneEdit) }],
  };
}

export const pi: Host = {
  name: "pi",
  catalog: "pi",
  builtIns: BUILT_INS,
  ownSchema,
  logFormat: async () => (await import("./replay.ts")).piSessions(pi, sessionsFolder),
  wiring: async () => (await import("./install.ts")).piWiring(agentFolder),
};
