// Corrects the case, separators or padding of an enum member, as in `In-Progress`. A synonym is never taken.
import { scalarNode, stringNode } from "../json/tree.ts";
import type { ValueRule } from "./rule.ts";

export const enumSpelling: ValueRule = {
  name: "enum-spelling",
  cause: "came in another spelling",
  lesson: "spell the value as the schema lists it",
  problem: "value",
  stage: "enum",
  advice: "send it as it is listed",
  coercions({ value }, { schemas }, { view }) {
    const members = view.matchingMembers(schemas, String(value)).map(stringNode);
    const meant = value === "null" ? [...members, scalarNode("null")] : members;
    return meant.filter((each) => view.accepts(schemas, each.value));
  },
};
