// Masks the names in a record. A model can put private data wherever it writes a name: in a key, in the tool's name,
// and in an id made from that name.
import { childPointer, pointerKeys } from "../../engine/json/tree.ts";
import { closestName } from "../../engine/names.ts";
import { declaredNames, declares, requiredNames, type Subschemas } from "../../engine/schema/subschema.ts";
import { SchemaView } from "../../engine/schema/view.ts";
import { ANYTHING } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { fingerprint } from "../../util/files.ts";
import { unlessThrown } from "../../util/values.ts";

const MAX_PATHS = 16;
const MAX_PATH_DEPTH = 12;

/** What the model APIs and MCP allow in a name, with the counter that some templates add to it. */
const NAME_START = /^[\w.-]{0,128}(?::\d{1,3}$)?/;
/** A host may be more liberal with a tool that it really offers. */
const OFFERED_NAME = /^[\p{L}\p{N}_.:/-]{1,128}$/u;

/** Whether a key is a short identifier. Any other is never shown unless the schema declares it. */
export function isPlainKey(key: string): boolean {
  return /^(?:[A-Za-z_][A-Za-z0-9_]{0,23}|\d{1,3})$/.test(key) && !/\d{4}/.test(key);
}

/** An object that allows no other keys is not a map, so a key that resembles one of its fields is a typo and not data. */
function isMisspeltField(key: string, view: SchemaView, parts: Subschemas): boolean {
  const schemas = view.property(parts, key);
  const isRefused = schemas.length > 0 && schemas.every(({ forbidden }) => forbidden);
  return isRefused && isPlainKey(key) && !/\d/.test(key) && closestName(key, declaredNames(parts)) !== undefined;
}

function isListIndex(key: string, view: SchemaView, schemas: Subschemas): boolean {
  const types = view.types(schemas);
  return /^\d+$/.test(key) && types.includes("array") && !types.includes("object");
}

/** Follows a path through the schema, and puts `*` for each key that the schema does not name at that place. */
function maskPath(path: string, view: SchemaView): string {
  let schemas = view.root;
  let masked = "";
  for (const key of pointerKeys(path).slice(0, MAX_PATH_DEPTH)) {
    const parts = view.possibleParts(schemas);
    const isIndex = schemas.some((schema) => isListIndex(key, view, [schema]));
    const isNamed = isIndex || declares(parts, key) || requiredNames(parts).includes(key);
    masked = childPointer(masked, isNamed || isMisspeltField(key, view, parts) ? key : "*");
    schemas = isIndex ? view.item(parts, Number(key)) : view.property(parts, key);
  }
  return masked;
}

export function privatePaths(found: readonly { path: string }[], schema: JsonSchema | undefined): string[] {
  const paths = [...new Set(found.map(({ path }) => path))].slice(0, MAX_PATHS);
  if (paths.length === 0) return paths;
  const view = new SchemaView({ ...ANYTHING, schema: schema ?? true });
  // Matching a key against `patternProperties` throws if the pattern is unreadable or too slow.
  return [...new Set(paths.map((path) => unlessThrown(() => maskPath(path, view)) ?? "/*"))];
}

/** Keeps the start of `tool` that is a valid name, and puts `…` for the rest. */
export function privateToolName(tool: string, isOffered = false): string {
  if (isOffered && OFFERED_NAME.test(tool)) return tool;
  const [name = ""] = NAME_START.exec(tool.trimStart()) ?? [];
  return name === tool ? name : `${name}…`;
}

/** Some providers build the id from the tool's name, so an id that may hold data is hashed. */
export function privateCallId(id: string, tool: string): string {
  const holdsData = /[\s"'(){}<>]/.test(id) || (id.includes(tool) && privateToolName(tool) !== tool);
  return holdsData ? fingerprint(id) : id;
}
