// What is left of a call's faults when it goes on, and how much each weighs in the `assist` mode.
import { asksForDryRun } from "../engine/dry-run.ts";
import { pointerKeys } from "../engine/json/pointer.ts";
import { ruleNamed } from "../engine/rules/index.ts";
import type { Outcome, Problem, ProblemKind, Repair } from "../engine/types.ts";

const ALWAYS_BLOCKED: readonly ProblemKind[] = ["cut-off", "syntax"];
const BLOCKED_ONCE: readonly ProblemKind[] = ["type", "marker"];

export function safeRepairs(outcome: Outcome): Pick<Outcome, "arguments" | "repairs"> | undefined {
  return outcome.status === "repaired" ? outcome : outcome.partial;
}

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

/**
 * How many times `assist` blocks a call with these problems before the tool may decide. Servers often accept what
 * their schema calls missing, unknown or out of range, and their own error costs no more than our block.
 */
export function assistBlocks(problems: readonly Problem[]): number {
  if (problems.some(({ kind }) => ALWAYS_BLOCKED.includes(kind))) return Number.POSITIVE_INFINITY;
  return problems.some(({ kind, dryRun }) => dryRun || BLOCKED_ONCE.includes(kind)) ? 1 : 0;
}
