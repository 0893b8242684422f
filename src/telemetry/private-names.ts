// A model can put data wherever it writes a name: in a key, in the tool's name, and in an id made from that name.
import { pointerKeys } from "../engine/json/pointer.ts";
import { declaredAnywhere } from "../engine/schema/walk.ts";
import type { JsonSchema } from "../engine/types.ts";
import { fingerprint } from "../util/read.ts";

const MAX_PATHS = 16;
const MAX_PATH_DEPTH = 12;

/** What the model APIs and MCP allow in a name, with the counter that some templates add to it. */
const NAME_START = /^[\w.-]{0,128}(?::\d{1,3}$)?/;
/** A host may be more liberal with a tool that it really offers. */
const OFFERED_NAME = /^[\p{L}\p{N}_.:/-]{1,128}$/u;

/** A key can be data, such as an address in a map, so one that the schema does not declare is kept only if it is this plain. */
export function isPlainKey(key: string): boolean {
  return /^(?:[A-Za-z_][A-Za-z0-9_]{0,23}|\d{1,3})$/.test(key) && !/\d{4}/.test(key);
}

export function privatePaths(found: readonly { path: string }[], schema: JsonSchema | undefined): string[] {
  const paths = [...new Set(found.map(({ path }) => path))].slice(0, MAX_PATHS);
  if (paths.length === 0) return paths;
  const declared = declaredAnywhere(schema);
  const hide = (path: string): string => {
    const spelled = path.split("/").slice(1, MAX_PATH_DEPTH + 1);
    return pointerKeys(path)
      .slice(0, MAX_PATH_DEPTH)
      .map((key, index) => `/${declared.has(key) || isPlainKey(key) ? spelled[index] : "*"}`)
      .join("");
  };
  return [...new Set(paths.map(hide))];
}

/** As much of `tool` as can be a name, and `…` for the rest. */
export function privateToolName(tool: string, isOffered = false): string {
  if (isOffered && OFFERED_NAME.test(tool)) return tool;
  const [name = ""] = NAME_START.exec(tool.trimStart()) ?? [];
  return name === tool ? name : `${name}…`;
}

/** Some providers build the id from the tool's name, with whatever that holds. */
export function privateCallId(id: string, tool: string): string {
  const holdsData = /[\s"'(){}<>]/.test(id) || (id.includes(tool) && privateToolName(tool) !== tool);
  return holdsData ? fingerprint(id) : id;
}
