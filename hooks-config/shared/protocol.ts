import type { Mode } from "../../src/config/settings.ts";
import { dig, tryParse } from "../../src/engine/json/values.ts";

/** `install` writes this as the first line of each plugin. */
declare const TOOL_REPAIR_WIRING: { binary: string; mode?: Mode } | undefined;

const wiring = typeof TOOL_REPAIR_WIRING === "undefined" ? { binary: "tool-repair" } : TOOL_REPAIR_WIRING;

export const BINARY: string = wiring.binary;
/** Above the engine's own time limit. Past it, the call goes on as sent. */
export const TIMEOUT_MILLISECONDS = 4000;

/** One input line of `tool-repair repair`. */
export interface EngineRequest {
  host: string;
  tool: string;
  arguments: string;
  session?: string | undefined;
  agent?: string | undefined;
  callId?: string | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  schema?: unknown;
  knownTools?: string[] | undefined;
  config?: object | undefined;
}

export interface EngineAnswer {
  action: "passed" | "rewritten" | "blocked";
  arguments: string;
  note?: string | undefined;
  /** Why the engine gave no verdict, if it said. */
  error?: string | undefined;
}

export function requestLine(request: EngineRequest): string {
  return `${JSON.stringify({ ...request, config: { mode: wiring.mode, ...request.config } })}\n`;
}

/** Anything but a whole, well-formed answer lets the call through as it was sent. */
export function readAnswer(stdout: string, request: EngineRequest): EngineAnswer {
  const answer = tryParse(stdout);
  const [action, text, note, error] = ["action", "arguments", "note", "error"].map((key) => dig(answer, key));
  const said = typeof note === "string" ? note : undefined;
  if (action === "rewritten" && typeof text === "string") return { action, arguments: text, note: said };
  const blocked = action === "blocked" && said !== undefined;
  return {
    action: blocked ? "blocked" : "passed",
    arguments: request.arguments,
    note: said,
    error: typeof error === "string" ? error : undefined,
  };
}
