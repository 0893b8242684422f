// What each mode does with a call that has not run yet.

import { asksForDryRun } from "../engine/fields.ts";
import { pointerKeys } from "../engine/json/tree.ts";
import { ruleNamed } from "../engine/rules/index.ts";
import type { Call } from "../engine/types.ts";
import { isFault, type Outcome, type Problem, type ProblemKind, type Repair } from "../engine/types.ts";
import { flagFor, routeOf } from "../state/config/profiles.ts";
import { isObjectWithFields } from "../util/values.ts";
import { type CheckedCall, identityOf, safeRepairs } from "./checker.ts";
import type { CallDecision } from "./decision.ts";
import { blockNote, blockNotice, noteOnRepairs, repairNotice } from "./notes.ts";
import { type Store, writeAndVerify } from "./store.ts";
import { readThread } from "./thread.ts";
import type { Turn } from "./turn.ts";

/** `cut-off` is here for whole JSON at the token limit, which may be all that the model meant to send. */
const BLOCKED_ONCE: readonly ProblemKind[] = ["cut-off", "type", "marker", "line-break", "edit"];
/** A model that insists may know the tool better than a stale schema does. */
const BLOCKS_ON_UNCONFIRMED_SCHEMA = 2;

/** What a fault counts as where its repair cannot be applied. */
function asProblem({ rule, path }: Repair): Problem {
  const { problem: kind } = ruleNamed(rule);
  const hidesDryRun = kind === "unknown" && asksForDryRun(pointerKeys(path).at(-1) ?? "");
  return { kind, path, ...(hidesDryRun && { dryRun: true }) };
}

export function problemsLeft(outcome: Outcome, isRepairApplied: boolean): Problem[] {
  const unapplied = isRepairApplied ? [] : (safeRepairs(outcome)?.repairs ?? []);
  return [...(outcome.problems ?? []), ...(outcome.warnings ?? []), ...unapplied.map(asProblem)];
}

/** A client that we do not know may well coerce a value, but a dry run must not rest on that. */
function mayBeCoerced({ kind, path }: Problem): boolean {
  return kind === "type" && path !== "" && !pointerKeys(path).some((key) => asksForDryRun(key));
}

/**
 * How many times this same call is blocked before it may run. Servers often accept what their schema calls missing,
 * unknown or out of range, and their own error costs no more than our block, so `assist` lets them decide.
 */
export function blocksDue(
  { call, outcome, restsOnUnconfirmedSchema }: CheckedCall,
  { settings: { mode }, requestId, isUnknownClient, runsOnlyListed, abilities }: Turn,
  isRepairApplied: boolean,
): number {
  // SDKs raise on a tool that they did not offer, and providers refuse a history in which a call has no name.
  const mustBeOffered = isUnknownClient || runsOnlyListed || (requestId !== undefined && call.tool === "");
  if (mustBeOffered && outcome.problems?.some(({ kind }) => kind === "tool")) return Number.POSITIVE_INFINITY;
  const mayBeWhole = call.cutOff === true && isObjectWithFields(call.arguments);
  if (mode === "assist") {
    const problems = problemsLeft(outcome, isRepairApplied).filter((each) => !(isUnknownClient && mayBeCoerced(each)));
    if (problems.some(({ kind }) => kind === "syntax" || (kind === "cut-off" && !mayBeWhole)))
      return Number.POSITIVE_INFINITY;
    // A block on the last try would end the turn, where the tool's own error on an edit lets it go on.
    const isLastTry = requestId !== undefined && !abilities.canAsk;
    if (isLastTry && problems.every(({ kind }) => kind === "edit")) return 0;
    return problems.some(({ kind, dryRun }) => dryRun || BLOCKED_ONCE.includes(kind)) ? 1 : 0;
  }
  if (mayBeWhole && !outcome.partial && outcome.problems?.every(({ kind }) => kind === "cut-off")) return 1;
  // Hosts run some names that they do not list, and refuse the others themselves.
  const hasProblem = outcome.problems?.some(({ kind }) => kind !== "tool");
  if (!hasProblem && (isRepairApplied || outcome.status !== "repaired")) return 0;
  return restsOnUnconfirmedSchema ? BLOCKS_ON_UNCONFIRMED_SCHEMA : Number.POSITIVE_INFINITY;
}

/** How often a call was blocked, and where last. */
interface Blocks {
  times: number;
  callId: string | undefined;
  reply: string;
}

/** Counts a block, unless the model has seen `due` of them. Gives how many it has seen. */
export async function countBlock(call: Call, due: number, turn: Turn, store: Store): Promise<number> {
  // With no store the log has to tell a repeat, and without a log nothing is blocked that a repeat would let through.
  if (turn.settings.mode === "assist" && store.forgets()) return (await turn.loggedBlocks?.(call)) ?? 1;
  const key = `blocked ${turn.agent} ${turn.requestId} ${identityOf(call)}`;
  const reply = turn.replyId ?? `${turn.promptId} ${readThread(store, turn).batch}`;
  const last = store.read<Blocks>(key);
  // The second of two equal calls in one reply is no answer to the block of the first.
  const isUnseen =
    last?.reply === reply && (turn.replyId !== undefined || (await turn.hasSeenResult?.(last.callId ?? "")) === false);
  const seen = (last?.times ?? 0) - (isUnseen ? 1 : 0);
  if (seen >= due) return seen;
  const isSaved = writeAndVerify(store, key, { times: seen + 1, callId: call.id, reply } satisfies Blocks);
  // A block that was not counted would never be lifted, so the call is treated as if it had had all its blocks.
  return isSaved || due === Number.POSITIVE_INFINITY ? seen : due;
}

export async function decide(checked: CheckedCall, turn: Turn, store: Store): Promise<CallDecision> {
  const { call, outcome } = checked;
  const { mode } = turn.settings;
  const { canRewrite, canRewriteText, canBlock, canNoteBeforeCall } = turn.abilities;
  const passed = { action: "passed", tool: call.tool, arguments: call.arguments } as const;
  if (mode === "observe") return passed;
  if (!isFault(outcome.status) && !outcome.warnings)
    return canNoteBeforeCall && mode !== "assist" ? { ...passed, note: outcome.message } : passed;

  const { repairs = [], arguments: repaired = call.arguments } = safeRepairs(outcome) ?? {};
  const applies =
    (mode === "assist" || (mode === "rewrite" && outcome.status === "repaired")) &&
    canRewrite &&
    // A hook can give back only an object.
    (canRewriteText || (repaired.startsWith("{") && !repairs.some(({ rule }) => ruleNamed(rule).editsText)));
  const due = blocksDue(checked, turn, applies);
  if (due > 0 && !canBlock) return passed;
  const seen = due > 0 ? await countBlock(call, due, turn, store) : 0;
  if (seen < due)
    return {
      ...passed,
      action: "blocked",
      note: blockNote(checked, store, seen, due),
      notice: blockNotice(outcome.message ?? ""),
    };
  if (!applies || repairs.length === 0) return passed;
  const tool = outcome.tool ?? call.tool;
  const wantsNote = flagFor(turn.settings, routeOf(turn.provider ?? checked.provider, checked.model), "repairNotes");
  const note = wantsNote ? noteOnRepairs(tool, repairs, store) : undefined;
  return { action: "rewritten", tool, arguments: repaired, note, notice: repairNotice(tool, repairs) };
}
