import { isFault } from "../../engine/types.ts";
import { wasBlockedByUs } from "../../session/blocked-response.ts";
import type { Action, TelemetryRecord } from "../../telemetry/record.ts";
import { printAnswer, recordOf } from "./answer.ts";
import type { ExaminedCall, HookContext, HookResult } from "./run.ts";

/** Claude Code cuts a hook's output at 10,000 characters, and a cut call would be copied as it stands. */
const MAX_CONTEXT = 9000;

interface Review {
  record: TelemetryRecord;
  text?: string | undefined;
}

async function review(examined: ExaminedCall, context: HookContext): Promise<Review> {
  const { call, verdict, validatedByHost } = examined;
  const { host, memory, event, settings } = context;
  const recordAs = (action: Action): TelemetryRecord => recordOf(examined, context, action);
  const faulty = isFault(verdict.status);
  const known = await memory.recall(call.tool, call.id);

  // This event may see the repaired input, but the record is of the call as it was sent.
  if (known?.record.action === "rewritten") {
    return {
      record: { ...known.record, time: new Date().toISOString() },
      text: event === "PostToolBatch" ? known.unsaid : undefined,
    };
  }
  if (verdict.status !== "valid" && wasBlockedByUs(call.response)) return { record: recordAs("blocked") };
  if (faulty && known && known.record.action !== "passed") return { record: recordAs(known.record.action) };

  const refused = typeof call.response === "string" && host.isRefusal(call.response);
  const toleratedByHost = validatedByHost && !refused && event === "PostToolBatch";
  const alreadyNoted = !faulty && host.hearsNotesBeforeCall && !refused;
  // A plugin saw the whole text where the host passes on only its start.
  const fromPlugin = call.arguments === "abridged" ? known : undefined;
  const message =
    settings.mode === "observe" || toleratedByHost || alreadyNoted
      ? undefined
      : (fromPlugin?.unsaid ?? verdict.message);
  const action: Action = refused ? "host-refused" : faulty && message ? "guided" : "passed";
  const record = fromPlugin ? { ...fromPlugin.record, action } : recordAs(action);
  if (message === undefined || !faulty) return { record, text: message };

  await memory.remember(call.tool, call.id, { record });
  const { withFate } = await import("../../engine/messages.ts");
  return { record, text: withFate(message, refused ? "stopped" : "unrepaired") };
}

/** PostToolUse, PostToolUseFailure and PostToolBatch: a record of each call, and guidance that was not given yet. */
export async function afterCalls(calls: readonly ExaminedCall[], context: HookContext): Promise<HookResult> {
  const records: TelemetryRecord[] = [];
  let said = "";
  for (const call of calls) {
    const { record, text } = await review(call, context);
    records.push(record);
    if (text && JSON.stringify(said + text).length < MAX_CONTEXT) said += said ? `\n\n${text}` : text;
  }
  return { answer: printAnswer(context.event, { context: said || undefined }), records };
}
