import { scalarNode, stringNode } from "../json/tree.ts";
import { matchingMembers } from "../schema/view.ts";
import type { ValueRule } from "./rule.ts";

/** Corrects the case, separators or padding of an enum member. */
export const enumSpelling: ValueRule = {
  name: "enum-spelling",
  cause: "came in another spelling",
  lesson: "spell the value as the schema lists it",
  problem: "value",
  stage: "member",
  summary: "send it as it is listed",
  readings({ value }, { schemas }, { view }) {
    const members = matchingMembers(view, schemas, String(value)).map(stringNode);
    const readings = value === "null" ? [...members, scalarNode("null")] : members;
    return readings.filter((reading) => view.accepts(schemas, reading.value));
  },
};
