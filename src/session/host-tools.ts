import type { BuiltIns } from "../engine/built-in.ts";
import type { JsonSchema } from "../engine/types.ts";
import type { SchemaTable } from "../schemas/lookup.ts";
import type { LearnFromLines } from "../schemas/session-log.ts";

/** What the pipeline needs to know of a host. */
export interface HostTools {
  /** As telemetry names it. */
  name: string;
  /** The name that its learned schemas are filed under. */
  catalog: string;
  builtIns: BuiltIns;
  bundledSchemas(): Promise<SchemaTable>;
  /** Undoes the host's changes to a tool's own schema. */
  ownSchema?(tool: string, schema: JsonSchema): JsonSchema;
  learn?: LearnFromLines;
  /** Finds a session's logs for a plugin, which is not told where they are. */
  findLogs?(session: string, agent: string | undefined): Promise<string[]>;
  /** Set where the plugin of version 0.1 only repairs, and leaves blocking and notes to the hooks beside it. */
  firstPluginOnlyRepairs?: boolean;
}
