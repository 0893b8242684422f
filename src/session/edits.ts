import type { CheckedCall } from "./checker.ts";
import type { Ports } from "./ports.ts";
import type { SeenCall, ToolResult, Turn } from "./turn.ts";

/** Adds to a call's outcome what only the files that it names can show. */
export async function checkAgainstFiles(checked: CheckedCall, _turn: Turn, _ports: Ports): Promise<CheckedCall> {
  return checked;
}

/** Takes in what a call, as it ran, has shown the model of a file. */
export async function followFiles(_call: SeenCall, _result: ToolResult, _turn: Turn, _ports: Ports): Promise<void> {}
