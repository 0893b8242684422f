import { parseStrict } from "../../engine/json/parse.ts";
import { type JsonNode, mapText, print, type TextMapper } from "../../engine/json/tree.ts";
import { resetLimits } from "../../engine/limits.ts";
import { repairedNote } from "../../engine/messages.ts";
import { ruleNamed } from "../../engine/rules/index.ts";
import type { Change, Outcome } from "../../engine/types.ts";
import { unlessThrown } from "../../util/values.ts";

/** Adds repairs to an outcome that replace the strings at these pointers. Every other value keeps its exact text. */
export function withStrings(
  before: Outcome,
  tool: string,
  strings: readonly (readonly [pointer: string, text: string])[],
  changes: readonly Change[],
): Outcome {
  resetLimits();
  const byPointer = new Map(strings);
  const mapper: TextMapper = { value: (sent, _name, pointer) => byPointer.get(pointer) ?? sent };
  // Without a schema, a call can get here with a repeated key.
  const text = unlessThrown(() => print(mapText(parseStrict(before.arguments) as JsonNode, mapper)));
  if (text === undefined) return before;
  const earlier = before.repairs.map((repair) => ({ ...repair, detail: ruleNamed(repair.rule).lesson }));
  return {
    ...before,
    status: "repaired",
    arguments: text,
    repairs: [...before.repairs, ...changes.map(({ rule, path }) => ({ rule, path }))],
    note: repairedNote(tool, [...earlier, ...changes], [], text),
  };
}
