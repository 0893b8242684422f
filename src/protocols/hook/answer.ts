import { type Action, createRecord, type TelemetryRecord } from "../../telemetry/record.ts";
import type { ExaminedCall, HookContext } from "./run.ts";

/** There is no way to say `allow` here: that would skip the user's permission prompt. */
export interface Answer {
  denial?: string | undefined;
  /** JSON text, placed as it is so that its numbers keep their digits. */
  updatedInput?: string | undefined;
  context?: string | undefined;
}

export function printAnswer(event: string, { denial, updatedInput, context }: Answer): string | undefined {
  if (denial === undefined && updatedInput === undefined && context === undefined) return undefined;
  const fields = JSON.stringify({
    hookEventName: event,
    permissionDecision: denial && "deny",
    permissionDecisionReason: denial,
    additionalContext: context,
  });
  return `{"hookSpecificOutput":${updatedInput === undefined ? fields : `${fields.slice(0, -1)},"updatedInput":${updatedInput}}`}}`;
}

export function recordOf(
  { call, verdict, found, model }: ExaminedCall,
  { host, session }: HookContext,
  action: Action,
): TelemetryRecord {
  return createRecord({
    host: host.name,
    session,
    callId: call.id,
    model,
    tool: call.tool,
    outcome: verdict,
    schema: found?.schema,
    action,
  });
}
