import type { JsonSchema } from "../engine/types.ts";
import { own } from "../util/values.ts";
import { readCachedSchema, readNamedSchema } from "./directory.ts";

export type SchemaTable = Readonly<Record<string, JsonSchema>>;

export interface FoundSchema {
  schema: JsonSchema;
  origin: "caller" | "--schemas" | "session log" | "cache" | "bundled table";
  path?: string;
}

export interface SchemaSources {
  /** Sent with the call. */
  given: JsonSchema | undefined;
  /** Named by `--schemas`. */
  folder: string | undefined;
  logged: JsonSchema | undefined;
  /** The name that the host's learned schemas are filed under. */
  catalog: string | undefined;
  bundled: SchemaTable;
}

/** A cached or bundled schema may be stale, or belong to another project's server of the same name. */
export function isUnconfirmed(found: FoundSchema | undefined): boolean {
  return found?.origin === "cache" || found?.origin === "bundled table";
}

/** A tool's schema from the source of most authority. */
export function findSchema(tool: string, sources: SchemaSources): FoundSchema | undefined {
  const { given, folder, logged, catalog } = sources;
  if (given !== undefined) return { schema: given, origin: "caller" };
  const named = folder === undefined ? undefined : readNamedSchema(folder, tool);
  if (named) return { schema: named.schema, origin: "--schemas", path: named.path };
  if (logged !== undefined) return { schema: logged, origin: "session log" };
  const cached = readCachedSchema(tool, catalog);
  if (cached) return { schema: cached.schema, origin: "cache", path: cached.path };
  const bundled = own(sources.bundled, tool);
  return bundled === undefined ? undefined : { schema: bundled, origin: "bundled table" };
}
