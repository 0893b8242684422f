// Decides whether a checked call passes, is rewritten or is blocked, and whether its copies in one reply run only once.

import { pointerKeys } from "../engine/json/tree.ts";
import { asksForDryRun } from "../engine/names.ts";
import { copiesNote, copyNote } from "../engine/notes/wording.ts";
import { areUnmeant } from "../engine/rules/copies.ts";
import { type Call, identityOf, isFault, type Problem, type ProblemKind, safeRepairs } from "../engine/types.ts";
import { flagFor, mayApply, routeOf } from "../state/config/profiles.ts";
import { type Store, writeAndVerify } from "../state/store.ts";
import { printable } from "../util/terminal.ts";
import { isObjectWithFields } from "../util/values.ts";
import { type CheckedCall, problemsLeft } from "./checker.ts";
import type { CallDecision, Copies } from "./decision.ts";
import { rulesOf } from "./modes.ts";
import { noteOnRepairs, repairNotice, wordBlock } from "./notes.ts";
import type { Ports, Turn, TurnIds } from "./turn.ts";

const ALWAYS = Number.POSITIVE_INFINITY;
/** `cut-off` is here for whole JSON at the token limit, which may be all that the model meant to send. */
const BLOCKED_ONCE: readonly ProblemKind[] = ["cut-off", "type", "marker", "line-break", "edit"];
/** A model that insists may know the tool better than a stale schema does. */
const BLOCKS_ON_UNCONFIRMED_SCHEMA = 2;

function concernsDryRun({ dryRun, path }: Problem): boolean {
  return dryRun === true || pointerKeys(path).some((key) => asksForDryRun(key));
}

/** A client that we do not know may well coerce a value, but a dry run must not depend on that. */
function mayBeCoerced(problem: Problem): boolean {
  return problem.kind === "type" && problem.path !== "" && !concernsDryRun(problem);
}

/** The reply hit the token limit, but this call's JSON is complete. */
const mayBeWhole = (call: Call): boolean => call.cutOff === true && isObjectWithFields(call.arguments);

/**
 * Servers often accept what their schema calls missing, unknown or out of range, and their own error costs no more than
 * our block. In public logs of real MCP use, most invalid calls that a server ran anyway had no other faults than
 * these. So only faults that could do harm are blocked, and the tool decides about the others.
 */
function blocksForHarmfulFaults({ call, outcome }: CheckedCall, turn: Turn, isRepairApplied: boolean): number {
  const mayCoerce = turn.tools.runBy === "unknown-client";
  const problems = problemsLeft(outcome, isRepairApplied).filter((each) => !(mayCoerce && mayBeCoerced(each)));
  if (problems.some(({ kind }) => kind === "syntax" || (kind === "cut-off" && !mayBeWhole(call)))) return ALWAYS;
  // A block on the last try would end the turn, whereas the tool's own error lets it go on.
  const isLastTry = turn.ids.request !== undefined && !turn.delivery.canAsk();
  if (isLastTry && !problems.some((each) => each.kind === "cut-off" || concernsDryRun(each))) return 0;
  return problems.some(({ kind, dryRun }) => dryRun || BLOCKED_ONCE.includes(kind)) ? 1 : 0;
}

function blocksForAnyFault({ call, outcome, restsOnUnconfirmedSchema }: CheckedCall, isRepairApplied: boolean): number {
  if (mayBeWhole(call) && !outcome.partial && outcome.problems?.every(({ kind }) => kind === "cut-off")) return 1;
  // Hosts run some names that they do not list, and refuse the others themselves.
  const hasProblem = outcome.problems?.some(({ kind }) => kind !== "tool");
  if (!hasProblem && (isRepairApplied || outcome.status !== "repaired")) return 0;
  return restsOnUnconfirmedSchema ? BLOCKS_ON_UNCONFIRMED_SCHEMA : ALWAYS;
}

/** How many times this same call is blocked before it may run. */
export function blocksDue(checked: CheckedCall, turn: Turn, isRepairApplied: boolean): number {
  // SDKs throw on a tool that they did not offer, and providers refuse a history in which a call has no name.
  const mustBeOffered = turn.tools.runBy !== undefined || (turn.ids.request !== undefined && checked.call.tool === "");
  if (mustBeOffered && checked.outcome.problems?.some(({ kind }) => kind === "tool")) return ALWAYS;
  return rulesOf(turn.settings).blocks === "harmful"
    ? blocksForHarmfulFaults(checked, turn, isRepairApplied)
    : blocksForAnyFault(checked, isRepairApplied);
}

/** How often a call was blocked, and the call and reply of the last time. */
interface Blocks {
  times: number;
  callId: string | undefined;
  reply: string | undefined;
}

/**
 * Returns how many blocks of this same call the model has seen, and counts one more if that is fewer than `due`.
 * `hasSeenResult` is for an entry whose `ids.reply` may stay the same although the model has replied again.
 */
export async function countBlock(
  call: Call,
  due: number,
  { agent, request, reply }: TurnIds,
  store: Store,
  hasSeenResult?: (callId: string) => Promise<boolean>,
): Promise<number> {
  const key = `blocked ${agent} ${request} ${identityOf(call)}`;
  const last = store.read<Blocks>(key);
  // When one reply holds the same call twice, the model has not yet seen the block of the first.
  const isUnseen = reply !== undefined && last?.reply === reply && !(await hasSeenResult?.(last.callId ?? ""));
  const seen = (last?.times ?? 0) - (isUnseen ? 1 : 0);
  if (seen >= due) return seen;
  const isSaved = writeAndVerify(store, key, { times: seen + 1, callId: call.id, reply } satisfies Blocks);
  // A block that was not counted would never be lifted, so the call is treated as if it had had all its blocks.
  return isSaved || due === ALWAYS ? seen : due;
}

export async function decide(checked: CheckedCall, turn: Turn, ports: Ports): Promise<CallDecision> {
  const { call, outcome } = checked;
  const { settings, delivery } = turn;
  const { store } = ports;
  const mode = rulesOf(settings);
  const passed = { action: "passed", tool: call.tool, arguments: call.arguments } as const;
  if (!isFault(outcome.status) && !outcome.warnings) return passed;

  const { repairs = [], arguments: repaired = call.arguments } = safeRepairs(outcome) ?? {};
  const rules = repairs.map(({ rule }) => rule);
  const mayRepair = mode.repairs === "all" || (mode.repairs === "complete" && outcome.status === "repaired");
  const isRepairApplied = mayRepair && delivery.canApply(rules, repaired);

  const due = mode.blocks === "none" ? 0 : blocksDue(checked, turn, isRepairApplied);
  if (due > 0) {
    if (!delivery.canBlock()) return passed;
    const seen = await (ports.countBlock?.(call, due, turn) ?? countBlock(call, due, turn.ids, store));
    if (seen < due) return { ...passed, action: "blocked", ...wordBlock(checked, store, seen, due) };
  }
  if (!isRepairApplied || repairs.length === 0) return passed;

  const tool = outcome.tool ?? call.tool;
  const wantsNote = flagFor(settings, routeOf(turn.origin.provider ?? checked.provider, checked.model), "repairNotes");
  const note = wantsNote ? noteOnRepairs(tool, repairs, store) : undefined;
  return { action: "rewritten", tool, arguments: repaired, note, notice: repairNotice(tool, repairs) };
}

const toldKey = (hash: string, { agent, prompt }: TurnIds): string => `copies ${agent} ${prompt} ${hash}`;

/** Once the model has read that a call ran only once, it means the copies that it sends again. */
function wasTold(hash: string, ids: TurnIds, store: Store): boolean {
  const told = store.read<{ reply?: string }>(toldKey(hash, ids));
  return told !== undefined && told.reply !== ids.reply;
}

function markAsTold(hash: string, ids: TurnIds, store: Store): boolean {
  return writeAndVerify(store, toldKey(hash, ids), { reply: ids.reply });
}

/**
 * For a later copy that is not to run, gives the decision that blocks it. An entry that retries inside one request
 * leaves such a copy out of the reply, so there the first call gets `copies`, and its result tells the model.
 */
export function decideCopy(call: Call, turn: Turn, { store, recorder }: Ports): Partial<CallDecision> | undefined {
  const { copy, tool } = call;
  const { settings, origin, ids, limits, tools } = turn;
  if (!copy || !areUnmeant(copy, limits.singleCall) || ids.reply === undefined) return undefined;
  const isFreeForm = tools.offered?.some(({ name, freeForm }) => name === tool && freeForm);
  if (isFreeForm || !mayApply("copies", tool, routeOf(origin.provider, origin.model), settings)) return undefined;

  const { position, count, wholeArguments = call.arguments } = copy;
  const hash = store.digest(identityOf({ tool, arguments: wholeArguments }));
  const dropsCopies = ids.request !== undefined;
  // A block that was not saved would never be lifted.
  const runsOnce =
    rulesOf(settings).assists && !wasTold(hash, ids, store) && (dropsCopies || markAsTold(hash, ids, store));
  if (position === 1) {
    const source = { model: origin.model ?? origin.servedModel, provider: origin.servedBy ?? origin.provider };
    recorder?.addEvent({ event: "copies", tool, count, action: runsOnce ? "dropped" : "passed" }, source, settings);
  }
  if (!runsOnce) return undefined;

  const wantsNotice = position === (dropsCopies ? 0 : 1) && !settings.quiet;
  const notice = wantsNotice ? printable(`tool-repair let 1 of ${count} copies of a ${tool} call go on`) : undefined;
  if (position > 0) return { action: "blocked", isCopy: true, note: copyNote(tool), notice };
  return dropsCopies ? { copies: { hash, count }, notice } : undefined;
}

/** The note on the result of a call whose copies were left out. */
export function noteOnCopies(copies: Copies | undefined, ids: TurnIds, store: Store): string | undefined {
  if (!copies) return undefined;
  markAsTold(copies.hash, ids, store);
  return copiesNote(copies.count);
}
