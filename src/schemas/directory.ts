import { statSync } from "node:fs";
import { statePath } from "../config/environment.ts";
import type { JsonSchema } from "../engine/types.ts";
import { fingerprint, readBytes } from "../util/read.ts";
import { readUserJson } from "../util/user-json.ts";
import { dig, isRecord, unlessThrown } from "../util/values.ts";
import { schemaOfTool } from "./tool-lists.ts";

export const SCHEMA_FORMAT = 1;
const LONGEST_NAME = 150;

export interface StoredSchema {
  tool: string;
  schema: JsonSchema;
  path: string;
  /** Absent in a file that a person put there. */
  savedAt?: string;
  source?: string;
}

/** Schemas learned from a host's log have a folder each, because hosts give different tools one name. */
export function cacheFolder(host?: string): string {
  return host === undefined ? statePath("schemas") : statePath("schemas", host);
}

/** A tool's name comes from the model, so it must never be able to name another folder. */
export function schemaPath(folder: string, tool: string): string {
  const safe = tool.replace(/^\.|[^\w.-]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `${folder}/${safe.length > LONGEST_NAME ? `${safe.slice(0, LONGEST_NAME)}-${fingerprint(tool)}` : safe}.json`;
}

/** Reads a stored schema, one tool's definition or a bare schema. Throws if the file is none of these. */
export function readSchemaFile(path: string, tool: string): StoredSchema | undefined {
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

/** From a folder that the user named, where an empty file is more likely a failed export than a choice. */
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

/** A mistyped `--schemas` would otherwise pass for a folder that has no schema for the tool. */
export function requireFolder(path: string | undefined): void {
  if (path !== undefined && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--schemas: ${path} is not a folder`);
}
