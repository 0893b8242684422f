import type { JsonSchema } from "../engine/types.ts";
import { own } from "../util/values.ts";
import { readCachedSchema, readNamedSchema } from "./directory.ts";
import type { SessionLog } from "./session-log.ts";

export type SchemaTable = Readonly<Record<string, JsonSchema>>;

export interface FoundSchema {
  schema: JsonSchema;
  origin: "caller" | "--schemas" | "session log" | "cache" | "bundled table";
  path?: string;
}

export interface SchemaSources {
  folder?: string | undefined;
  logs: readonly SessionLog[];
  /** The host whose learned and bundled schemas count. */
  host?: { catalog: string; bundledSchemas(): Promise<SchemaTable> } | undefined;
}

/** A cached or bundled schema may be stale, or belong to another project's server of the same name. */
export function isUnconfirmed(found: FoundSchema | undefined): boolean {
  return found?.origin === "cache" || found?.origin === "bundled table";
}

/** A tool's schema from the source of most authority. With `latest`, the logs are read to their end. */
export async function findSchema(
  tool: string,
  { folder, logs, host }: SchemaSources,
  latest: boolean,
): Promise<FoundSchema | undefined> {
  const named = folder === undefined ? undefined : await readNamedSchema(folder, tool);
  let logged: JsonSchema | undefined;
  // Read even when `--schemas` answers, since the log also names the model.
  for (const log of logs) logged ??= await log.schemaOf(tool, latest);
  if (named) return { schema: named.schema, origin: "--schemas", path: named.path };
  if (logged !== undefined) return { schema: logged, origin: "session log" };
  const cached = await readCachedSchema(tool, host?.catalog);
  if (cached) return { schema: cached.schema, origin: "cache", path: cached.path };
  const bundled = host && own(await host.bundledSchemas(), tool);
  return bundled === undefined ? undefined : { schema: bundled, origin: "bundled table" };
}
