import { isFault, type Outcome } from "../../engine/types.ts";
import { type CheckedCall, safeRepairs } from "../../session/checker.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import type { Session } from "../../session/session.ts";
import type { OfferedTool, Turn } from "../../session/turn.ts";
import type { Action } from "../../telemetry/record.ts";
import { canonicalText, tryParse } from "../../util/values.ts";
import type { LoggingHost } from "./log-format.ts";
import type { LoggedCall } from "./timeline.ts";

/** A logged call's outcome, and what the log shows was done about it. */
export interface LoggedOutcome extends CheckedCall {
  action: Action;
  leak?: true;
}

/** Only the start of a result tells a refusal from an answer. */
const RESULT_START = 1000;

function actionOf({ result, ranWith }: LoggedCall, host: LoggingHost, outcome: Outcome): Action {
  if (outcome.status !== "valid" && wasBlockedByUs(result?.text)) return "blocked";
  if (result && host.isRefusal(result.text.slice(0, RESULT_START))) return "host-refused";
  const repaired = safeRepairs(outcome)?.arguments;
  if (repaired === undefined || ranWith === undefined) return "passed";
  return canonicalText(tryParse(ranWith)) === canonicalText(tryParse(repaired)) ? "rewritten" : "passed";
}

/** Most hosts validate their own tools before they run them. Any other tool's error may be about the arguments. */
async function wasAccepted({ tool, result }: LoggedCall, host: LoggingHost): Promise<boolean> {
  if (!result?.isError) return result !== undefined;
  return !host.skipsValidation && Object.hasOwn((await host.bundledSchemas?.()) ?? {}, tool);
}

/** Checks a logged call as it would be checked live, and then against what the host made of it. */
export async function checkLogged(
  logged: LoggedCall,
  host: LoggingHost,
  session: Session,
  turn: Turn,
  tools: () => Promise<OfferedTool[]>,
): Promise<LoggedOutcome> {
  const call = { tool: logged.tool, arguments: logged.text, lacks: logged.lacks };
  const { checked } = await session.beforeCall(call, turn);
  const action = actionOf(logged, host, checked.outcome);

  if (action === "host-refused" && !checked.found) {
    // Only a refusal shows that the name was wrong, since a log need not list every tool.
    const { checked: renamed } = await session.beforeCall(call, { ...turn, tools: await tools() });
    if (renamed.outcome.tool !== undefined) return { ...renamed, action };
  }
  const restsOnStoredSchema = isFault(checked.outcome.status) && checked.found?.isUnconfirmed;
  if (action !== "passed" || !restsOnStoredSchema || !(await wasAccepted(logged, host))) return { ...checked, action };
  // The tool had another schema then. Links and template markers are faults under any schema.
  const { outcome } = (await session.beforeCall(call, { ...turn, skipSchema: true })).checked;
  return { call, action, outcome: isFault(outcome.status) ? outcome : { ...outcome, status: "unchecked" } };
}
