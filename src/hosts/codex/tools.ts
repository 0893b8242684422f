import type { BuiltIns } from "../../engine/built-in.ts";
import { subschemas } from "../../engine/schema/walk.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { isUpdateTool } from "../../engine/updates.ts";
import { textOf } from "../../util/values.ts";
import { builtIn } from "../aliases.ts";

// Codex reads and edits files through the shell and `apply_patch`, whose input is not JSON.
export const BUILT_INS: BuiltIns = {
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
export function ownSchema(tool: string, schema: JsonSchema): JsonSchema {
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
