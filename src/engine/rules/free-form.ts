// Codex's `apply_patch` takes the bare text of a patch. Models that know it as a function wrap that text in JSON.
import { isRecord, tryParse, unlessThrown } from "../../util/values.ts";
import { withinLimits } from "../errors.ts";
import { parseStrict } from "../json/parse.ts";
import { soleMember } from "../json/tree.ts";
import type { Call } from "../types.ts";

/** Any other free-form tool may well take JSON as its text. */
const PATCH_TOOL = "apply_patch";
const PATCH_START = /^\s*\*\*\* Begin Patch/;

/** The value in `{"any key": value}`, or in the command line `["apply_patch", value]`, or in both. */
function unwrapped(text: string): unknown {
  let value = tryParse(text);
  if (isRecord(value)) {
    // Parsing alone would hide that the key came twice.
    const node = unlessThrown(() => withinLimits(() => parseStrict(text)));
    value = node && soleMember(node) ? Object.values(value)[0] : undefined;
  }
  return Array.isArray(value) && value.length === 2 && value[0] === PATCH_TOOL ? value[1] : value;
}

/** For a call of a free-form tool: the bare patch, if the call holds one in another form than its tool takes. */
export function barePatchOf({ tool, arguments: text, freeForm: cameAsText, cutOff }: Call): string | undefined {
  if (tool !== PATCH_TOOL || cutOff) return undefined;
  const patch = cameAsText === false && PATCH_START.test(text) ? text : unwrapped(text);
  return typeof patch === "string" && PATCH_START.test(patch) ? patch : undefined;
}
