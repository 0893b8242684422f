import { readFileSync } from "node:fs";
import type { JsonSchema } from "../engine/types.ts";
import { listFolder, writeAtomically } from "../util/files.ts";
import { dig, tryParse } from "../util/values.ts";
import { cacheFolder, readSchemaFile, SCHEMA_FORMAT, type StoredSchema, schemaPath } from "./directory.ts";

export function storeSchema(folder: string, tool: string, schema: JsonSchema, source: string): void {
  const stored = { version: SCHEMA_FORMAT, tool, source, savedAt: new Date().toISOString(), schema };
  writeAtomically(schemaPath(folder, tool), `${JSON.stringify(stored)}\n`);
}

function isCurrent(path: string, schema: JsonSchema): boolean {
  try {
    return JSON.stringify(dig(tryParse(readFileSync(path, "utf8")), "schema")) === JSON.stringify(schema);
  } catch {
    return false;
  }
}

/** Files what a session's log taught. A disk that cannot be written is no reason to hold up a call. */
export function cacheLearned(host: string, tools: ReadonlyMap<string, JsonSchema>): void {
  const folder = cacheFolder(host);
  const added = new Set(listFolder(cacheFolder()).map((name) => `${cacheFolder()}/${name}`));
  try {
    for (const [tool, schema] of tools) {
      // Where a schema was added too, the time decides between them, so it has to be renewed.
      const stands = !added.has(schemaPath(cacheFolder(), tool)) && isCurrent(schemaPath(folder, tool), schema);
      if (!stands) storeSchema(folder, tool, schema, "session log");
    }
  } catch {}
}

export interface Listing {
  schemas: (StoredSchema & { host?: string })[];
  /** One message for each file that could not be read. */
  damaged: string[];
}

export function listCachedSchemas(hosts: readonly string[]): Listing {
  const listing: Listing = { schemas: [], damaged: [] };
  for (const host of [undefined, ...hosts]) {
    const folder = cacheFolder(host);
    for (const name of listFolder(folder).filter((file) => file.endsWith(".json"))) {
      try {
        const stored = readSchemaFile(`${folder}/${name}`, name.slice(0, -".json".length));
        if (stored) listing.schemas.push({ ...stored, ...(host !== undefined && { host }) });
      } catch (error) {
        listing.damaged.push((error as Error).message);
      }
    }
  }
  return listing;
}
