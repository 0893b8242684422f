// Compares the two arms.
import type { Check } from "../install/wiring.ts";
import { tableLines } from "../util/terminal.ts";
import type { Cost, TaskResult } from "./run-task.ts";

export interface ArmTotals extends Cost {
  solved: number;
  tasks: number;
}

export interface EvalReport {
  model: string;
  checks: Check[];
  bare: ArmTotals;
  guarded: ArmTotals;
  /** The names of the tasks that only the guarded arm solved. */
  gained: string[];
  /** The names of the tasks that only the bare arm solved. */
  lost: string[];
  /** How often chance alone would give a difference at least this large, from 0 to 1. */
  chance: number;
  /** Why tasks were left out, if any were. */
  stopped?: string | undefined;
  results: TaskResult[];
}

const SIGNIFICANT = 0.05;

function totalsOf(results: readonly TaskResult[], arm: "bare" | "guarded"): ArmTotals {
  const sum = (field: keyof Cost | "solved"): number =>
    results.reduce((total, result) => total + Number(result[arm][field]), 0);
  return {
    solved: sum("solved"),
    tasks: results.length,
    requests: sum("requests"),
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
  };
}

/** The two-sided sign test: how often fair coin tosses, one for each task that differs, split at least this unevenly. */
export function signTest(gained: number, lost: number): number {
  const tosses = gained + lost;
  let [ways, tail] = [1, 0];
  for (let heads = 0; heads <= Math.min(gained, lost); heads++) {
    tail += ways;
    ways *= (tosses - heads) / (heads + 1);
  }
  return Math.min(1, (2 * tail) / 2 ** tosses);
}

export function compare(results: TaskResult[]): Omit<EvalReport, "model" | "checks"> {
  const solvedOnlyBy = (arm: "bare" | "guarded"): string[] =>
    results.flatMap((each) => (each[arm].solved && each.bare.solved !== each.guarded.solved ? each.name : []));
  const [gained, lost] = [solvedOnlyBy("guarded"), solvedOnlyBy("bare")];
  const [bare, guarded] = [totalsOf(results, "bare"), totalsOf(results, "guarded")];
  return { bare, guarded, gained, lost, chance: signTest(gained.length, lost.length), results };
}

function verdict({ gained, lost, chance }: EvalReport): string {
  if (gained.length + lost.length === 0)
    return "Both arms solved the same tasks, so there is no difference to explain.";
  const difference = `tool-repair gained ${gained.length} and lost ${lost.length}.`;
  if (chance > SIGNIFICANT) return `${difference} A difference of that size could be chance.`;
  const odds = Math.floor(1 / chance).toLocaleString("en");
  return `${difference} That is unlikely to be chance, which would do as much about once in ${odds} runs.`;
}

export function progressLine({ name, bare, guarded }: TaskResult, done: number, total: number): string {
  const [left, right] = [bare, guarded].map(({ solved, error }) => {
    if (solved) return "solved";
    return error ? `failed (${error})` : "failed";
  });
  return `[${done}/${total}] ${name}: bare ${left}, guarded ${right}`;
}

export function summaryLines(report: EvalReport): string[] {
  const { bare, guarded, gained, lost, results } = report;
  const row = (label: string, field: keyof Cost): string[] => [
    label,
    ...[bare, guarded].map((arm) => arm[field].toLocaleString("en")),
  ];
  const totals = [
    ["", "bare", "guarded"],
    ["solved", ...[bare, guarded].map(({ solved, tasks }) => `${solved} of ${tasks}`)],
    row("requests", "requests"),
    row("input tokens", "inputTokens"),
    row("output tokens", "outputTokens"),
  ];
  const differences = Object.entries({ gained, lost }).flatMap(([label, names]) =>
    results
      .filter(({ name }) => names.includes(name))
      .map(({ name, rules }) => [label, name, rules.join(", ") || "no rule acted"]),
  );
  return [
    ...tableLines(totals, { firstFigure: 1 }),
    ...(differences.length > 0 ? ["", ...tableLines(differences)] : []),
    "",
    verdict(report),
  ];
}
