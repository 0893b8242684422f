import type { JsonSchema } from "../../engine/types.ts";
import type { HostTools } from "../../session/turn.ts";
import { isRecord } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { BUILT_INS as BUILT_INS_2 } from "../opencode-2/tools.ts";
import { BUILT_INS } from "./tools.ts";

/** OpenCode closes every MCP schema in its requests, whatever the server said, and refuses no call for that. */
function ownSchema(_tool: string, schema: JsonSchema): JsonSchema {
  if (!isRecord(schema) || schema.additionalProperties !== false) return schema;
  const { additionalProperties: _added, ...own } = schema;
  return own;
}

export const openCode2: HostTools = {
  name: "opencode",
  catalog: "opencode",
  bundledSchemas: async () => (await import("../opencode-2/schemas.json")).default,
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
