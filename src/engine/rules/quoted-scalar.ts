// Unquotes a number, boolean or null, or quotes an integer where only a string is allowed.
import { isExactNumber, JSON_NUMBER } from "../json/parse.ts";
import { scalarNode, stringNode } from "../json/tree.ts";
import { nullMeansLeftOut } from "./optional-null.ts";
import type { ValueRule } from "./rule.ts";

/** The JSON of the number, boolean or null that a string spells exactly. `2k`, `007` and `yes` spell none. */
export function unquoted(text: string): string | undefined {
  if (/^(?:true|false)$/i.test(text)) return text.toLowerCase();
  if (text === "null" || text === "None") return "null";
  if (!JSON_NUMBER.test(text)) return undefined;
  // With an exponent and few digits it is a quantity such as `6.02e23`, and not an ID that rounding would change.
  if (/^-?\d{1,3}(?:\.\d{1,12})?[eE]\+?\d+$/.test(text) && Number.isFinite(Number(text))) return text;
  if (!isExactNumber(Number(text))) return undefined;
  // `1e-999` and `1.00000000000000000001` read as whole numbers, which they are not.
  return Number.isInteger(Number(text)) && /\.\d*[1-9]|[eE]-/.test(text) ? undefined : text;
}

export const quotedScalar: ValueRule = {
  name: "quoted-scalar",
  cause: "came in the wrong type",
  lesson: "quote strings, and only strings",
  problem: "type",
  stage: "value",
  advice: "send it in that type, or leave out an optional field that has no value",
  coercions(node, { name, role, schemas }, { view, policy }) {
    if (node.kind !== "scalar") return [];
    if (typeof node.value === "number") {
      const types = view.types(schemas);
      const onlyString = types.includes("string") && types.every((type) => type === "string" || type === "null");
      const isPlainInteger = Number.isSafeInteger(node.value) && node.json === String(node.value);
      return onlyString && isPlainInteger && view.accepts(schemas, node.json) ? [stringNode(node.json)] : [];
    }
    const json = typeof node.value === "string" ? unquoted(node.value) : undefined;
    if (json === undefined) return [];
    const scalar = scalarNode(json);
    // A null that the schema refuses is still of use if `optional-null` then drops its field.
    const willBeDropped =
      json === "null" &&
      role === "optional" &&
      !policy.disabledRules.has("optional-null") &&
      !view.takesListOf(schemas, "string") &&
      nullMeansLeftOut(name, view, schemas);
    return willBeDropped || view.accepts(schemas, scalar.value) ? [scalar] : [];
  },
};
