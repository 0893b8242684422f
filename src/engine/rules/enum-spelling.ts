import { scalarNode, stringNode } from "../json/tree.ts";
import { membersSpelt } from "../schema/view.ts";
import type { ValueRule } from "./rule.ts";

export const enumSpelling: ValueRule<"enum-spelling"> = {
  name: "enum-spelling",
  cause: "came in another spelling",
  lesson: "spell the value as the schema lists it",
  problem: "value",
  stage: "member",
  summary: "send it as it is listed",
  readings({ value }, { schemas }, { view }) {
    const members = membersSpelt(view, schemas, String(value)).map(stringNode);
    const readings = value === "null" ? [...members, scalarNode("null")] : members;
    return readings.filter((reading) => view.accepts(schemas, reading.value));
  },
};
