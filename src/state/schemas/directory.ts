// Folders of `<tool>.json` files: the schema cache in the state folder, and a folder that `--schemas` names.
import { statSync } from "node:fs";
import type { JsonSchema } from "../../engine/types.ts";
import { fingerprint, listFolder, readBytes, readState, writeAtomically } from "../../util/files.ts";
import { readUserJson } from "../../util/input.ts";
import { dig, isRecord, tryParse, unlessThrown } from "../../util/values.ts";
import { statePath } from "../config/environment.ts";
import { schemaOfTool } from "./tool-lists.ts";

const SCHEMA_FORMAT = 1;
const LONGEST_NAME = 150;

export interface StoredSchema {
  tool: string;
  schema: JsonSchema;
  path: string;
  /** Absent in a file that the user put there by hand. */
  savedAt?: string;
  source?: string;
}

/** Each host's learned schemas have their own folder, because two hosts may use one name for different tools. */
export function cacheFolder(host?: string): string {
  return host === undefined ? statePath("schemas") : statePath("schemas", host);
}

/** A tool's name comes from the model, so it must never be able to name another folder. */
export function schemaPath(folder: string, tool: string): string {
  const safe = tool.replace(/^\.|[^\w.-]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `${folder}/${safe.length > LONGEST_NAME ? `${safe.slice(0, LONGEST_NAME)}-${fingerprint(tool)}` : safe}.json`;
}

/** Reads a stored schema, one tool's definition or a bare schema. Throws if the file is none of these. */
function readSchemaFile(path: string, tool: string): StoredSchema | undefined {
  const content = readUserJson(path);
  if (content === undefined) return undefined;
  if (!isRecord(content) && typeof content !== "boolean") throw new Error(`${path}: not a JSON Schema`);
  const isStored = typeof dig(content, "version") === "number" && typeof dig(content, "tool") === "string";
  if (!isStored) return { tool, path, schema: schemaOfTool(content)?.[1] ?? content };
  const { version, ...stored } = content as unknown as StoredSchema & { version: number };
  if (version !== SCHEMA_FORMAT) throw new Error(`${path}: format ${version} needs a newer tool-repair`);
  return { ...stored, path };
}

export function readSchema(folder: string, tool: string): StoredSchema | undefined {
  const stored = readSchemaFile(schemaPath(folder, tool), tool);
  // Some file systems do not tell `Read` from `read`.
  return stored?.savedAt !== undefined && stored.tool !== tool ? undefined : stored;
}

/** Reads from the `--schemas` folder. An empty file there is an error, since it is probably a failed export. */
export function readNamedSchema(folder: string, tool: string): StoredSchema | undefined {
  const path = schemaPath(folder, tool);
  const stored = readSchema(folder, tool);
  if (!stored && readBytes(path)?.length === 0) throw new Error(`${path}: the file is empty`);
  return stored;
}

/** The newer of the schema that was added and the one learned from `host`. A damaged file counts as none. */
export function readCachedSchema(tool: string, host: string | undefined): StoredSchema | undefined {
  const folders = host === undefined ? [cacheFolder()] : [cacheFolder(), cacheFolder(host)];
  const [added, learned] = folders.map((folder) => unlessThrown(() => readSchema(folder, tool)));
  return added?.savedAt && learned?.savedAt && learned.savedAt > added.savedAt ? learned : (added ?? learned);
}

/** Without this check, a mistyped `--schemas` would look like a folder that has no schema for the tool. */
export function requireFolder(path: string | undefined): void {
  if (path !== undefined && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--schemas: ${path} is not a folder`);
}

export function storeSchema(folder: string, tool: string, schema: JsonSchema, source: string): void {
  const stored = { version: SCHEMA_FORMAT, tool, source, savedAt: new Date().toISOString(), schema };
  writeAtomically(schemaPath(folder, tool), `${JSON.stringify(stored)}\n`);
}

function isStoredAt(path: string, schema: JsonSchema): boolean {
  return JSON.stringify(dig(tryParse(readState(path) ?? ""), "schema")) === JSON.stringify(schema);
}

/** Stores the schemas found in a session's log. Write errors are ignored, so that they never hold up a call. */
export function cacheLearned(host: string, tools: ReadonlyMap<string, JsonSchema>): void {
  const folder = cacheFolder(host);
  const added = new Set(listFolder(cacheFolder()).map((name) => `${cacheFolder()}/${name}`));
  try {
    for (const [tool, schema] of tools) {
      // If the user has added a schema for this tool too, the newer one wins, so even an unchanged one is saved again.
      const isUpToDate = !added.has(schemaPath(cacheFolder(), tool)) && isStoredAt(schemaPath(folder, tool), schema);
      if (!isUpToDate) storeSchema(folder, tool, schema, "session log");
    }
  } catch {}
}

interface Listing {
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
