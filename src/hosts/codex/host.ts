// Codex: its built-in tools, and the payloads of its command hooks.

import { isUpdateTool } from "../../engine/rules/tool-name.ts";
import { subschemas } from "../../engine/schema/subschema.ts";
import type { BuiltIns } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import type { HookDialect } from "../../entries/hook/payload.ts";
import { userHome } from "../../state/config/environment.ts";
import { textOf } from "../../util/values.ts";
import { builtIn } from "../aliases.ts";
import type { Host } from "../host.ts";

function codexHome(): string {
  return process.env.CODEX_HOME || `${userHome()}/.codex`;
}

// Codex reads and edits files through the shell and `apply_patch`, whose input is not JSON.
const BUILT_INS: BuiltIns = {
  exec_command: builtIn("shell", ["cmd", "workdir"]),
  write_stdin: builtIn("other", [], { waits: true }),
  view_image: builtIn("other", ["path"], { readsOnly: true }),
  multi_agent_v1__wait_agent: { waits: true },
};

/**
 * Codex takes `nullable` out of an MCP tool's schema. So null is allowed wherever it may mean something: in a field
 * whose description mentions it, and in any field of an update, where it may clear a value. If the server does refuse
 * it, the call fails as on the bare host.
 */
function ownSchema(tool: string, schema: JsonSchema): JsonSchema {
  if (!tool.startsWith("mcp__")) return schema;
  const own = structuredClone(schema);
  const isUpdate = isUpdateTool(tool);
  for (const { schema: part, pointer } of subschemas(own)) {
    const mayClear = isUpdate && /\/properties\/[^/]*$/.test(pointer);
    const isDescribed = pointer !== "" && /\bnull(?:able)?\b/i.test(textOf(part.description) ?? "");
    if (mayClear || isDescribed) Object.assign(part, { nullable: true });
  }
  return own;
}

export const codex: Host & HookDialect = {
  name: "codex",
  catalog: "codex",
  builtIns: BUILT_INS,
  ownSchema,
  program: async () => (await import("./proxied.ts")).codexProgram,
  proxied: async () => (await import("./proxied.ts")).proxiedCodex(codexHome()),
  historyFolder: () => `${codexHome()}/sessions`,
  hooks: () => [codex],
  // DSH's Codex bridge sends a turn's number in place of this UUID.
  isUnmistakable: (payload) => /^[\da-f]{8}-[\da-f-]{27}$/.test(textOf(payload.turn_id) ?? ""),
  canRewrite: false,
  hearsNotesBeforeCall: false,
  logPaths: () => [],
  // A built-in arrives as `Bash` or `apply_patch` with one `command`, which is not what the model sent.
  restore: (call) => (call.tool.startsWith("mcp__") ? call : { ...call, lacks: "withheld" }),
  // No hook fires for a call that Codex refuses.
  isRefusal: () => false,
};
