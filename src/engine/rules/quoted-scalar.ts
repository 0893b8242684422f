import { JSON_NUMBER } from "../json/tokens.ts";
import { scalarNode, stringNode } from "../json/tree.ts";
import type { ValueRule } from "./rule.ts";
import { listTakesText } from "./wrap-item.ts";

/** A JavaScript host would round a larger integer, and act on another ID. */
export function isExactNumber(value: number): boolean {
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

function unquoted(text: string): string | undefined {
  if (/^(?:true|false)$/i.test(text)) return text.toLowerCase();
  if (text === "null" || text === "None") return "null";
  if (!JSON_NUMBER.test(text) || !isExactNumber(Number(text))) return undefined;
  // `1e-999` and `1.00000000000000000001` read as whole numbers, which they are not.
  return Number.isInteger(Number(text)) && /\.\d*[1-9]|[eE]-/.test(text) ? undefined : text;
}

export const quotedScalar: ValueRule<"quoted-scalar"> = {
  name: "quoted-scalar",
  cause: "came in the wrong type",
  lesson: "quote strings, and only strings",
  problem: "type",
  stage: "value",
  summary: "send it in that type, or leave out an optional field that has no value",
  readings(node, { types, role, places }, { view, policy }) {
    if (node.kind !== "scalar") return [];
    if (typeof node.value === "number") {
      const onlyString = types.includes("string") && types.every((type) => type === "string" || type === "null");
      const isPlainInteger = Number.isSafeInteger(node.value) && node.json === String(node.value);
      return onlyString && isPlainInteger && view.accepts(places, node.json) ? [stringNode(node.json)] : [];
    }
    const json = typeof node.value === "string" ? unquoted(node.value) : undefined;
    if (json === undefined) return [];
    const reading = scalarNode(json);
    const leftOutNext =
      json === "null" &&
      role === "optional" &&
      !policy.disabledRules.has("optional-null") &&
      !listTakesText(view, places);
    return leftOutNext || view.accepts(places, reading.value) ? [reading] : [];
  },
};
