import { privateToolName } from "../telemetry/record.ts";
import { printable } from "../util/terminal.ts";
import type { Examination } from "./examine.ts";

/** How a verdict came about, for the `debug` setting. It never holds an argument. */
export function debugLine(host: string, tool: string, { verdict, found, model }: Examination): string {
  const rules = [...new Set(verdict.repairs.map(({ rule }) => rule))];
  const facts = {
    host,
    tool: privateToolName(tool),
    model,
    schema: found?.origin ?? "none",
    status: verdict.status,
    rules,
    reason: verdict.reason,
  };
  return `tool-repair debug: ${printable(JSON.stringify(facts))}`;
}
