// Fills in a required field that is only displayed, from the start of the field that the host's table names.
import { own } from "../../util/values.ts";
import { childPointer, objectNode, stringNode } from "../json/tree.ts";
import { requiredNames } from "../schema/subschema.ts";
import type { ObjectRule } from "./rule.ts";

const FIRST_LINE_START = /^.{0,80}/u;

function labelFor(text: string): string {
  const whole = text.trim();
  const start = FIRST_LINE_START.exec(whole)?.[0] ?? "";
  return start === whole ? whole : `${start}…`;
}

export const label: ObjectRule = {
  name: "label",
  cause: "was left out",
  lesson: "send this short label with each call",
  problem: "missing",
  stage: "object",
  apply(node, { path, parts }, { policy }) {
    for (const [field, source] of Object.entries((path === "" && policy.builtIn?.labels) || {})) {
      const text = own(node.value, source);
      const isLacking = (own(node.value, field) ?? "") === "" && requiredNames(parts).includes(field);
      if (!isLacking || typeof text !== "string" || text.trim() === "") continue;
      const detail = `missing; it is only displayed, so the start of "${source}" will do`;
      return {
        node: objectNode([...node.members.filter(([key]) => key !== field), [field, stringNode(labelFor(text))]]),
        changes: [{ rule: "label", path: childPointer(path, field), detail }],
      };
    }
    return undefined;
  },
};
