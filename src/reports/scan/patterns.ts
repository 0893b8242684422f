// What only `scan` looks for: runs of failed calls, and names that stand in for a field.
import { pointerKeys } from "../../engine/json/tree.ts";
import type { Problem } from "../../engine/types.ts";
import { isPlainKey, type TelemetryRecord } from "../../state/telemetry/record.ts";
import type { RecurringName, RetryLoop, ScanFindings } from "../report.ts";

const MIN_CALLS = 2;

/** Counts the names that models send in place of a missing field, to suggest them as aliases. */
export class RecurringNames {
  private readonly names = new Map<string, RecurringName>();

  note(tool: string, problems: readonly Problem[] = []): void {
    // Once a call, though every item of a list may have the same fault.
    const inThisCall = new Set<RecurringName>();
    for (const { path, sentAs } of problems) {
      const field = pointerKeys(path).at(-1);
      if (sentAs === undefined || field === undefined || !isPlainKey(sentAs)) continue;
      const key = JSON.stringify([tool, field, sentAs]);
      inThisCall.add(this.names.getOrInsertComputed(key, () => ({ tool, field, sentAs, calls: 0 })));
    }
    for (const name of inThisCall) name.calls++;
  }

  findings(): Pick<ScanFindings, "recurringNames" | "suggestedConfig"> {
    const recurringNames = [...this.names.values()]
      .filter(({ calls }) => calls >= MIN_CALLS)
      .sort((a, b) => b.calls - a.calls);
    // Without a prototype, because a tool or field may be named `__proto__`.
    const aliases: Record<string, Record<string, string[]>> = Object.create(null);
    for (const { tool, field, sentAs } of recurringNames) {
      const fields: Record<string, string[]> = aliases[tool] ?? Object.create(null);
      fields[field] = [...(fields[field] ?? []), sentAs];
      aliases[tool] = fields;
    }
    return { recurringNames, suggestedConfig: recurringNames.length > 0 ? { aliases } : null };
  }
}

const SHORTEST_LOOP = 2;
const LOOPS_KEPT = 10;

/** Finds the longest runs of failed calls of one tool in one session. */
export class RetryLoops {
  readonly longest: RetryLoop[] = [];
  private readonly running = new Map<string, RetryLoop>();

  noteFailure({ tool, model, host, session, time }: TelemetryRecord, file: string): void {
    const loop = this.running.get(tool);
    if (loop) loop.length++;
    else this.running.set(tool, { length: 1, tool, model, host, session, start: time, endedValid: false, file });
  }

  end(tool: string, endedValid: boolean): void {
    const loop = this.running.get(tool);
    this.running.delete(tool);
    if (!loop || loop.length < SHORTEST_LOOP) return;
    this.longest.push({ ...loop, endedValid });
    this.longest.sort((a, b) => b.length - a.length).splice(LOOPS_KEPT);
  }

  endAll(): void {
    for (const tool of this.running.keys()) this.end(tool, false);
  }
}
