// Reads arguments that are still in GLM's `<arg_key>` and `<arg_value>` tags.
import { own, typeOf } from "../../util/values.ts";
import { CUT_OFF, refuse, refuseDuplicate, unlessRefused } from "../errors.ts";
import { findMarker } from "../families/markers.ts";
import { isExactNumber, PYTHON_LITERALS, parseStrict } from "../json/parse.ts";
import { type JsonNode, objectNode, stringNode } from "../json/tree.ts";
import { requiredNames } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import type { TextRule } from "./rule.ts";

const OPENING = /^(<tool_call>)?([^<{["']*)(?=<arg_key>|<\/tool_call>)/;
const PAIR = /\s*<arg_key>([^<]*)<\/arg_key>\s*<arg_value>([\s\S]*?)<\/arg_value>/y;

function refuseUntyped(): never {
  refuse("marker", "the call is in template tags, which hide whether a value is text. Send a JSON object");
}

/**
 * The template writes a string bare and any other value as JSON, so only the schema tells `20` from `"20"`. Unlike
 * replies/recover.ts, this refuses what may be JSON where the schema is silent, and keeps large numbers as text.
 */
function typedValue(key: string, text: string, view: SchemaView): JsonNode {
  const parts = view.possibleParts(view.root);
  const schemas = view.property(parts, key).filter((subschema) => !subschema.forbidden);
  // Models also write `True`, `False` and `None`. Where the schema allows no string, `quoted-scalar` converts them.
  const literal = own(PYTHON_LITERALS, text.trim());
  if (literal && view.anyAccepts(schemas, text) && view.anyAccepts(schemas, JSON.parse(literal))) refuseUntyped();
  const parsed = unlessRefused(() => parseStrict(text));
  if (!parsed || typeof parsed.value === "string") return stringNode(text);
  const mayBeLeftOut = parsed.value === null && !requiredNames(parts).includes(key);
  if (!mayBeLeftOut && !view.anyTakes(schemas, typeOf(parsed.value))) return stringNode(text);
  if (view.anyAccepts(schemas, text)) refuseUntyped();
  return typeof parsed.value === "number" && !isExactNumber(parsed.value) ? stringNode(text) : parsed;
}

export const glmPairs: TextRule = {
  name: "glm-pairs",
  cause: "came as template tags",
  lesson: "send a JSON object, not template tags",
  problem: "syntax",
  stage: "text",
  read(raw, { tool, policy, view }) {
    const text = raw.trim();
    const opening = policy.markerFamilies.includes("glm") ? OPENING.exec(text) : null;
    if (!opening || (!opening[1] && !text.includes("<arg_key>"))) return undefined;
    const named = opening[2]?.trim();
    if (named && named !== tool)
      refuse("marker", "the call is in template tags that name another tool. Send a JSON object to the tool you mean");

    const members = new Map<string, JsonNode>();
    let end = opening[0].length;
    PAIR.lastIndex = end;
    for (let pair = PAIR.exec(text); pair; pair = PAIR.exec(text)) {
      const [, paddedKey = "", value = ""] = pair;
      const key = paddedKey.trim();
      if (key === "" || findMarker(value, ["glm"]) >= 0)
        refuse("marker", "the call is in incomplete template tags. Send a JSON object");
      if (members.has(key)) refuseDuplicate(key);
      members.set(key, typedValue(key, value, view));
      end = PAIR.lastIndex;
    }
    const rest = text.slice(end).trim();
    if (rest !== "</tool_call>" && rest.includes("</tool_call>"))
      refuse("marker", "the template tags are damaged, or hold more than this one call. Send one JSON object");
    if (rest !== "</tool_call>" && (rest !== "" || opening[1])) refuse("cut-off", CUT_OFF);
    return {
      node: objectNode([...members]),
      changes: [{ rule: "glm-pairs", path: "", detail: "sent as template tags; the tool takes a JSON object" }],
    };
  },
};
