// What the model and the person are told about a call.

import { describeRepair, PREFIX, repairNote, repeatMessage, shortNote } from "../engine/messages.ts";
import type { Problem, Repair } from "../engine/types.ts";
import { printable } from "../util/terminal.ts";
import { type CheckedCall, identityOf } from "./checked-call.ts";
import { HIGHEST_COUNT, type Memory } from "./memory.ts";

/** All that is wrong with a call that is blocked or has failed. It changes when the same call comes a third time. */
export function guidanceOn(checked: CheckedCall, memory: Memory): string | undefined {
  const { message, status, tool = checked.call.tool } = checked.outcome;
  if (message === undefined || status === "unchecked") return message;
  const isThirdTime = memory.count("guided", identityOf(checked)) === HIGHEST_COUNT;
  return isThirdTime ? repeatMessage(tool, message, checked.validators) : message;
}

/** For a call that succeeded in spite of its faults: at most one note for each tool and field. */
export function noteOnSuccess(
  { call, outcome }: CheckedCall,
  left: readonly Problem[],
  memory: Memory,
): string | undefined {
  const { tool = call.tool } = outcome;
  // A host may run a name that it does not list, and then the name was no fault.
  const faults = left.filter(({ kind }) => kind !== "tool");
  const unnoted = faults.filter(({ path }) => memory.count("noted", `${tool}${path.replace(/\/\d+\b/g, "/")}`) === 0);
  return unnoted.length > 0 ? shortNote(tool, unnoted) : undefined;
}

/** Tells of the first repair by each rule in the session. */
export function noteOnRepairs(tool: string, repairs: readonly Repair[], memory: Memory): string | undefined {
  const firsts = repairs.filter(({ rule }, index) => repairs.findIndex((repair) => repair.rule === rule) === index);
  const unnoted = firsts.filter(({ rule }) => memory.count("noted", `rule ${rule}`) === 0);
  return unnoted.length > 0 ? repairNote(tool, unnoted) : undefined;
}

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join("\n") || undefined;
}

export function repairNotice(tool: string, repairs: readonly Repair[]): string {
  const more = repairs.length > 1 ? ` (and ${repairs.length - 1} more)` : "";
  return printable(`tool-repair repaired ${tool}: ${describeRepair(repairs[0] as Repair)}${more}`);
}

/** A message's first line names the tool, the field and the cause, and so serves the person too. */
export function blockNotice(message: string): string {
  const [headline = ""] = message.split("\n", 1);
  return printable(`tool-repair stopped ${headline.replace(`${PREFIX} `, "")}`);
}

/** Given once in a session for each cause. */
export function configNotice(cause: string, memory: Memory): string | undefined {
  return memory.count("noted", `config ${cause}`) === 0
    ? printable(`tool-repair cannot use its config, and checks nothing: ${cause}`)
    : undefined;
}

/** Whether a tool's result is our own denial. Hosts put a few words of their own before it. */
export function wasBlockedByUs(response: unknown): boolean {
  return (
    typeof response === "string" && /^[^\n]{0,300}\[tool-repair\] [^\n]* It did not run\./.test(response.slice(0, 1000))
  );
}
