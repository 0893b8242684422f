// The words and number formats that the report's tables and sentences, and `log`, have in common.
import { RULE_NAMES, ruleNamed } from "../../engine/rules/index.ts";
import type { RuleName } from "../../engine/types.ts";
import { own } from "../../util/values.ts";
import { CUT_OFF, LEAK, NO_RULE } from "../call.ts";

export const whole = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fieldName = (path: string): string => path || "(whole call)";

/** Rounding never turns some into none, or most into all. */
export function percent(share: number): string {
  if (share > 0.9995 && share < 1) return ">99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

export function listed(items: readonly string[], most: number): string {
  return `${items.slice(0, most).join(", ")}${items.length > most ? ` and ${whole(items.length - most)} more` : ""}`;
}

export const HEADINGS = {
  calls: "Calls",
  checked: "Checked",
  faults: "Faults",
  checkedFaultRate: "Fault rate",
  repairable: "Repairable",
  refused: "No repair",
  hostRefused: "Host refused",
  correctedNextTry: "Corrected next try",
  saved: "Saved",
  stopped: "Stopped",
  letThrough: "Let through",
  leaks: "Sent as text",
} as const;

/** Short enough to follow a figure on a terminal. */
export const MEANINGS = {
  saved: "repaired, and then passed on to the host",
  stopped: "blocked, and the model was told what to send",
  letThrough: "left for the host or the tool to decide",
  repairable: "had one safe repair, whether or not it was applied",
  refused: "had no safe repair, so were stopped or let through",
  hostRefused: "turned down by the host itself, for their name or arguments",
  correctedNextTry: "not saved, but the next call of that tool was valid",
  leaks: "came as text in a reply, not as a real call",
} as const;

const KINDS: Readonly<Record<string, string>> = {
  [LEAK]: "the call came as text in the reply",
  "json-syntax": "the arguments came as faulty JSON",
  "glm-pairs": "the arguments came as template tags",
  envelope: "the arguments came inside a wrapper",
  [NO_RULE]: "the kind of problem was not recorded",
  [CUT_OFF]: "the arguments broke off before their end",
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
