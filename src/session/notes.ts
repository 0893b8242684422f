// Chooses what the model is told about a call and how often, and words the notices for the person.

import { describeRepair, firstOf, repairNote, repeatedNote, shortNote } from "../engine/notes/calls.ts";
import { type Fate, wordNote } from "../engine/notes/wording.ts";
import { identityOf, type Outcome, type Problem, type Repair, type RuleName } from "../engine/types.ts";
import type { Settings } from "../state/config/settings.ts";
import { type Claims, isThirdTime } from "../state/store.ts";
import { printable } from "../util/terminal.ts";
import { type CheckedCall, problemsLeft } from "./checker.ts";
import type { Decision } from "./decision.ts";
import { rulesOf } from "./modes.ts";
import type { ToolResult } from "./turn.ts";

const missesFile = ({ problems }: Outcome): boolean => problems?.some(({ kind }) => kind === "edit") ?? false;

/** Says all that is wrong with a call. Call this only when the model will be told, since the third time it says more. */
function noteOnFault(checked: CheckedCall, store: Claims, fate: Fate, blocksSeen = 0): string | undefined {
  const { call, outcome, validators } = checked;
  if (!outcome.note) return undefined;
  const isRepeat = isThirdTime(store, `told ${identityOf(call)}`) || blocksSeen >= 2;
  // An edit that misses has the right shape already, so it is shown no example.
  const note = isRepeat ? repeatedNote(outcome.note, missesFile(outcome) ? undefined : validators) : outcome.note;
  return wordNote(note, fate);
}

/** The note and the notice on a call that is blocked. */
export function wordBlock(
  checked: CheckedCall,
  store: Claims,
  blocksSeen: number,
  blocksDue: number,
): Omit<Decision, "action"> {
  const { note } = checked.outcome;
  // The model is not invited to repeat an edit that misses: some hosts would then apply it loosely, to the wrong lines.
  const mayInsist = blocksDue === 1 && !missesFile(checked.outcome);
  return {
    note: noteOnFault(checked, store, mayInsist ? "stopped-once" : "stopped", blocksSeen),
    notice: note && printable(`tool-repair stopped ${note.tool}: ${note.summary}`),
  };
}

/** For a call that succeeded in spite of its faults: at most one note for each tool and field. */
function noteOnSuccess({ call, outcome }: CheckedCall, left: readonly Problem[], store: Claims): string | undefined {
  const { tool = call.tool } = outcome;
  // A host may run a name that it does not list, and then the name was no fault.
  const faults = left.filter(({ kind }) => kind !== "tool");
  const unnoted = faults.filter(({ path }) => store.claim(`noted ${tool}${path.replace(/\/\d+\b/g, "/")}`));
  return unnoted.length > 0 ? shortNote(tool, unnoted) : undefined;
}

/**
 * Why the model is told about a call that we did not block.
 * - `suspect`: the call has no schema, and something in it looks wrong.
 * - `stopped`: it has a fault, and the host refused it.
 * - `failed`, `succeeded`: it has a fault, and the tool ran.
 * - `unrepaired`: it ran as it was sent, although it should have been blocked.
 */
export type ResultReason = "suspect" | "stopped" | "failed" | "succeeded" | "unrepaired";

export function reasonForNote(
  { outcome }: CheckedCall,
  { failed, tolerated }: Omit<ToolResult, "text">,
  isRepairApplied: boolean,
  settings: Settings,
): ResultReason | undefined {
  const { givesNotes, notesSuspects } = rulesOf(settings);
  const isFullyRepaired = isRepairApplied && outcome.status === "repaired" && !outcome.warnings;
  if (!outcome.note || !givesNotes || tolerated || isFullyRepaired) return undefined;
  if (outcome.status === "unchecked") return failed || notesSuspects === "always" ? "suspect" : undefined;
  return failed ? "failed" : "succeeded";
}

export function noteOnResult(
  checked: CheckedCall,
  reason: ResultReason | undefined,
  isRepairApplied: boolean,
  store: Claims,
): string | undefined {
  if (reason === "suspect") return checked.outcome.note && wordNote(checked.outcome.note);
  if (reason === "succeeded") return noteOnSuccess(checked, problemsLeft(checked.outcome, isRepairApplied), store);
  return reason && noteOnFault(checked, store, reason);
}

/** The model is never told that a call was recovered: the server is at fault, and the model cannot do otherwise. */
const RECOVERIES: readonly RuleName[] = ["leaked-call", "parse-error", "free-form"];

/** Tells the model of the first repair by each rule in the session. */
export function noteOnRepairs(tool: string, repairs: readonly Repair[], store: Claims): string | undefined {
  const firsts = repairs.filter(({ rule }, index) => repairs.findIndex((repair) => repair.rule === rule) === index);
  const unnoted = firsts.filter(({ rule }) => !RECOVERIES.includes(rule) && store.claim(`noted rule ${rule}`));
  return unnoted.length > 0 ? repairNote(tool, unnoted) : undefined;
}

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join("\n") || undefined;
}

export function repairNotice(tool: string, repairs: readonly Repair[]): string {
  return printable(`tool-repair repaired ${tool}: ${firstOf(describeRepair(repairs[0] as Repair), repairs.length)}`);
}

/** Given once in a session for each cause. */
export function configNotice(cause: string, store: Claims): string | undefined {
  return store.claim(`noted config ${cause}`)
    ? printable(`tool-repair cannot use its config, and checks nothing: ${cause}`)
    : undefined;
}

/**
 * Hosts store our denials in their logs and show them to later hooks, with a few words of their own in front. The second
 * wording is that of 0.2. A new wording of `didNotRun` has to be added here.
 */
const DENIAL = /^[^\n]{0,300}\[tool-repair\] (?:Error: [^\n]* did not run\.|[^\n]* It did not run\.)/;

/** Whether a tool's result is our own denial. */
export function wasBlockedByUs(response: unknown): boolean {
  return typeof response === "string" && DENIAL.test(response.slice(0, 1000));
}

export const REPLY_NOTICES = {
  asked: "tool-repair asked the model again: its call came as text",
  keepsLeaking:
    "tool-repair keeps having to ask about calls that come as text: turn on the server's tool-call parser, or set trustTextCalls",
  parseError: "tool-repair asked the model again: the server could not parse its call",
  runaway: "tool-repair asked the model again: it kept repeating one passage",
  nudged: "tool-repair asked the model to go on: it stopped with no answer and no call",
  gaveUp: "tool-repair let the turn end: the model stopped again with no answer and no call",
};
