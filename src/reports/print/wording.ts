// The words and number formats that the terminal and the page share. Their text is not escaped yet.
import { RULE_NAMES, ruleNamed } from "../../engine/rules/index.ts";
import type { RuleName } from "../../engine/types.ts";
import { own } from "../../util/values.ts";
import { LEAK, NO_RULE } from "../call.ts";
import type { Figures } from "../report.ts";

export const whole = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fieldName = (path: string): string => path || "(whole call)";

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** In the order of the CSV's columns. */
export const HEADINGS: Readonly<Record<keyof Figures, string>> = {
  calls: "Calls",
  faults: "Faults",
  faultRate: "Fault rate",
  repairable: "Repairable",
  refused: "Refused",
  repairedInPlace: "Repaired in place",
  blocked: "Blocked",
  hostRefused: "Host refused",
  correctedNextTry: "Corrected next try",
  unchecked: "Unchecked",
  saved: "Saved",
  stopped: "Stopped",
  letThrough: "Let through",
  leaks: "Sent as text",
  // No table has both rates.
  checkedFaultRate: "Fault rate",
};

/** Short enough to follow a figure on a terminal. */
export const MEANINGS = {
  saved: "repaired in place, so no turn was lost",
  stopped: "blocked, and the model was told what to send",
  letThrough: "left for the host or the tool to decide",
  repairable: "had one safe repair, whether or not it was applied",
  refused: "had no safe repair, so were stopped or let through",
  hostRefused: "turned down by the host itself, for their name or arguments",
  correctedNextTry: "not saved, but the next call of that tool was valid",
  leaks: "came as text in a reply, not as a real call",
  unchecked: "had no usable schema, or arguments that could not be seen",
} as const;

const KINDS: Readonly<Record<string, string>> = {
  [LEAK]: "the call came as text in the reply",
  "json-syntax": "the arguments came as faulty JSON",
  "glm-pairs": "the arguments came as template tags",
  envelope: "the arguments came inside a wrapper",
  [NO_RULE]: "the kind of problem was not recorded",
  "(cut-off)": "the arguments broke off before their end",
  "(syntax)": "the arguments could not be read as JSON",
  "(marker)": "a value held a template tag",
  "(missing)": "a required field was missing",
  "(unknown)": "a field is not one that the tool has",
  "(type)": "a field had the wrong type",
  "(value)": "a field had a value that the schema rules out",
  "(tool)": "the tool does not exist",
  "(edit)": "an edit's old text did not fit the file",
  "(line-break)": "a path held a line break",
};

/** What the model got wrong. It is empty for a kind from a later release. */
export function explainKind(kind: string): string {
  const known = own(KINDS, kind);
  if (known !== undefined || !RULE_NAMES.includes(kind as RuleName)) return known ?? "";
  const { subject = "a field", cause } = ruleNamed(kind as RuleName);
  return `${subject} ${cause}`;
}
