// What the model and the person are told about a call.

import { type Fate, PREFIX, splitMessage, withFate } from "../engine/fates.ts";
import { describeRepair, firstOf, repairNote, repeatMessage, shortNote } from "../engine/messages.ts";
import type { Loop } from "../engine/rules/loop.ts";
import type { Problem, Repair } from "../engine/types.ts";
import { isThirdTime, type Store } from "../state/store.ts";
import { printable } from "../util/terminal.ts";
import { type CheckedCall, identityOf } from "./checker.ts";

const missesFile = ({ problems }: CheckedCall["outcome"]): boolean =>
  problems?.some(({ kind }) => kind === "edit") ?? false;

/** Hosts put a few words of their own before our denial. Logs also hold the wording of 0.2, which comes second. */
const DENIAL = /^[^\n]{0,300}\[tool-repair\] (?:Error: [^\n]* did not run\.|[^\n]* It did not run\.)/;

/** All that is wrong with a call. Ask only when the model will be told, since the words change the third time. */
function faultNote({ call, outcome, validators }: CheckedCall, store: Store, blocksSeen = 0): string {
  const { message = "", tool = call.tool } = outcome;
  const isRepeat = isThirdTime(store, `told ${identityOf(call)}`) || blocksSeen >= 2;
  // An edit that misses has the right shape already.
  return isRepeat ? repeatMessage(tool, message, missesFile(outcome) ? undefined : validators) : message;
}

export function blockNote(checked: CheckedCall, store: Store, blocksSeen: number, blocksDue: number): string {
  // An edit that misses is not invited back unchanged: some hosts would then apply it loosely, to the wrong lines.
  const mayInsist = blocksDue === 1 && !missesFile(checked.outcome);
  return withFate(faultNote(checked, store, blocksSeen), mayInsist ? "stopped-once" : "stopped");
}

/** `stopped`: the host refused it. `failed`: the tool did. `unrepaired`: it ran, though it should have been blocked. */
export function noteOnFault(checked: CheckedCall, store: Store, fate: Fate): string {
  return withFate(faultNote(checked, store), fate);
}

export function loopNote({ length, repeats }: Loop): string {
  const what = length === 1 ? "This same call has" : `These same ${length} calls have`;
  return `${PREFIX} ${what} now run ${repeats} times in a row, with the same result each time. Unless you are waiting for something to change, try a different approach.`;
}

/** For a call that succeeded in spite of its faults: at most one note for each tool and field. */
export function noteOnSuccess(
  { call, outcome }: CheckedCall,
  left: readonly Problem[],
  store: Store,
): string | undefined {
  const { tool = call.tool } = outcome;
  // A host may run a name that it does not list, and then the name was no fault.
  const faults = left.filter(({ kind }) => kind !== "tool");
  const unnoted = faults.filter(({ path }) => store.claim(`noted ${tool}${path.replace(/\/\d+\b/g, "/")}`));
  return unnoted.length > 0 ? shortNote(tool, unnoted) : undefined;
}

/**
 * Tells of the first repair by each rule in the session. That a call came as text is never told: the server is at
 * fault, and the model cannot do otherwise.
 */
export function noteOnRepairs(tool: string, repairs: readonly Repair[], store: Store): string | undefined {
  const firsts = repairs.filter(({ rule }, index) => repairs.findIndex((repair) => repair.rule === rule) === index);
  const unnoted = firsts.filter(({ rule }) => rule !== "leaked-call" && store.claim(`noted rule ${rule}`));
  return unnoted.length > 0 ? repairNote(tool, unnoted) : undefined;
}

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join("\n") || undefined;
}

export function repairNotice(tool: string, repairs: readonly Repair[]): string {
  return printable(`tool-repair repaired ${tool}: ${firstOf(describeRepair(repairs[0] as Repair), repairs.length)}`);
}

/** A message's first line names the tool, the field and the cause, and so serves the person too. */
export function blockNotice(message: string): string {
  const { tool, fault } = splitMessage(message);
  return printable(`tool-repair stopped ${tool}: ${fault}`);
}

/** Given once in a session for each cause. */
export function configNotice(cause: string, store: Store): string | undefined {
  return store.claim(`noted config ${cause}`)
    ? printable(`tool-repair cannot use its config, and checks nothing: ${cause}`)
    : undefined;
}

/** Whether a tool's result is our own denial. */
export function wasBlockedByUs(response: unknown): boolean {
  return typeof response === "string" && DENIAL.test(response.slice(0, 1000));
}

export const REPLY_NOTICES = {
  asked: "tool-repair asked the model again: its call came as text",
  keepsLeaking:
    "tool-repair keeps having to ask about calls that come as text: turn on the server's tool-call parser, or set trustTextCalls",
  nudged: "tool-repair asked the model to go on: it stopped with no answer and no call",
  gaveUp: "tool-repair let the turn end: the model stopped again with no answer and no call",
};
