// What each mode does with an outcome. Nothing here does I/O but through the memory that it is handed.
import type { Mode } from "../config/settings.ts";
import type { ReplyOutcome } from "../engine/check-reply.ts";
import { withFate } from "../engine/messages.ts";
import { ruleNamed } from "../engine/rules/index.ts";
import { isFault } from "../engine/types.ts";
import { type CheckedCall, identityOf } from "./checked-call.ts";
import type { CallDecision, Decision } from "./decision.ts";
import { HIGHEST_COUNT, type Memory } from "./memory.ts";
import { blockNotice, guidanceOn, joinNotes, noteOnRepairs, repairNotice } from "./notes.ts";
import { assistBlocks, problemsLeft, safeRepairs } from "./problems.ts";

/** What an entry point can do to a call. */
export interface Powers {
  canRewrite: boolean;
  /** False for a command hook, because the user's other guard hooks check the original text. */
  canRewriteText: boolean;
  canBlock: boolean;
}

export const ALL_POWERS: Powers = { canRewrite: true, canRewriteText: true, canBlock: true };

const MAY_INSIST = "If the call is right as it is, send it again unchanged and it will run.";

/** How many times this same call is blocked before it may run. */
function blocksDue(checked: CheckedCall, mode: Mode, isRepairApplied: boolean): number {
  const { outcome } = checked;
  if (mode === "assist") return assistBlocks(problemsLeft(outcome, isRepairApplied));
  // Hosts run some names that they do not list, and refuse the others themselves.
  const hasProblem = outcome.problems?.some(({ kind }) => kind !== "tool");
  if (!hasProblem && (isRepairApplied || outcome.status !== "repaired")) return 0;
  // A model that insists may know the tool better than a stale schema does.
  return checked.restsOnUnconfirmedSchema ? HIGHEST_COUNT : Number.POSITIVE_INFINITY;
}

/** What to do about a call that has not run yet. The notes that depend on its result are left to the caller. */
export function decide(checked: CheckedCall, mode: Mode, powers: Powers, memory: Memory): CallDecision {
  const { call, outcome } = checked;
  const asSent = { tool: call.tool, arguments: call.arguments };
  if (mode === "observe" || !(isFault(outcome.status) || outcome.warnings)) return { action: "passed", ...asSent };

  const { repairs = [], arguments: repaired = call.arguments } = safeRepairs(outcome) ?? {};
  const applies =
    (mode === "assist" || (mode === "rewrite" && outcome.status === "repaired")) &&
    powers.canRewrite &&
    (powers.canRewriteText || !repairs.some(({ rule }) => ruleNamed(rule).editsText));
  const due = blocksDue(checked, mode, applies);
  const message = outcome.message ?? "";
  if (due > 0 && !powers.canBlock) return { action: "passed", ...asSent };
  if (due > 0 && memory.count("blocked", identityOf(checked)) < due) {
    const guidance = withFate(guidanceOn(checked, memory) ?? "", "stopped");
    const note = joinNotes(guidance, due === 1 ? MAY_INSIST : undefined);
    return { action: "blocked", ...asSent, note, notice: blockNotice(message) };
  }
  if (!applies || repairs.length === 0) return { action: "passed", ...asSent };
  const tool = outcome.tool ?? call.tool;
  const note = noteOnRepairs(tool, repairs, memory);
  return { action: "rewritten", tool, arguments: repaired, note, notice: repairNotice(tool, repairs) };
}

/** What to do about a reply that has no call. The model is asked for a real one at most twice in a row. */
export function decideReplyAction(
  { status }: ReplyOutcome,
  mode: Mode,
  { canRewrite }: Powers,
  timesAsked: () => number,
): Decision["action"] {
  if (status === "valid" || mode === "observe") return "passed";
  if (status === "repaired" && mode !== "block" && canRewrite) return "rewritten";
  return timesAsked() < HIGHEST_COUNT ? "blocked" : "passed";
}
