import { isFault } from "../../engine/types.ts";
import { decide } from "../../session/decide.ts";
import { type Answer, printAnswer, recordOf } from "./answer.ts";
import type { ExaminedCall, HookContext, HookResult } from "./run.ts";

/** PreToolUse, for a call that is faulty or suspect. */
export async function beforeCall(examined: ExaminedCall, context: HookContext): Promise<HookResult> {
  const { call, verdict } = examined;
  const { host, settings, memory, event } = context;
  const canRewrite = host.canRewrite && Boolean(verdict.arguments?.startsWith("{"));
  const { action, text } = await decide(
    call.tool,
    examined,
    { mode: settings.mode, canRewrite, canRewriteText: false, canBlock: true },
    memory,
  );
  const answer: Answer =
    action === "blocked"
      ? { denial: text }
      : { context: text, updatedInput: action === "rewritten" ? verdict.arguments : undefined };
  if (!isFault(verdict.status)) return { answer: printAnswer(event, answer), records: [] };

  const record = recordOf(examined, context, action);
  if (action !== "passed") await memory.remember(call.tool, call.id, { record });
  return { answer: printAnswer(event, answer), records: [record] };
}
