import { statePath } from "../src/config/home.ts";
import { loadConfig } from "../src/config/load.ts";
import { isBridgeWired } from "../src/hosts/dsh/bridge-advice.ts";
import type { Report } from "../src/reports/report.ts";

/** Why figures may be missing, and how to get them. */
export async function adviceOn(report: Report): Promise<string[]> {
  const advice: string[] = [];
  if (report.total.calls + report.filteredOut === 0) {
    advice.push(
      `No calls are recorded in ${statePath("telemetry")} yet.`,
      "  tool-repair scan            reports on your existing Claude Code and DSH logs",
      "  tool-repair scan --import   also adds their calls to these figures",
      "  tool-repair install HOST    records calls from now on",
    );
  }
  try {
    const { path, given } = await loadConfig();
    if (given.telemetry === false) advice.push(`Nothing new is recorded, because "telemetry" is false in ${path}.`);
  } catch (error) {
    advice.push(`The hooks cannot use their settings: ${(error as Error).message}`);
  }
  if (isBridgeWired())
    advice.push(
      "DSH's bridge runs the hook in a sandbox where it cannot write. Run `tool-repair scan --import` to add its calls.",
    );
  return advice;
}
