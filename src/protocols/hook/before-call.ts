import { isFault } from "../../engine/types.ts";
import { decide } from "../../session/decide.ts";
import { safeRepairs } from "../../session/problems.ts";
import type { Answer } from "./answer.ts";
import { type CheckedHookCall, type HookContext, memoryFor } from "./context.ts";

/** PreToolUse. Only a faulty call is recorded here, since a later event sees every call. */
export async function beforeCall(checked: CheckedHookCall, context: HookContext): Promise<Answer> {
  const { call, outcome } = checked;
  const { dialect, settings, session } = context;
  const earlier = session.folder?.take(call, "before");
  if (earlier) session.folder?.remember(call, { ...earlier, record: { ...earlier.record, stage: "before" } });
  if (outcome.message === undefined) return {};
  if (outcome.status === "unchecked")
    return settings.mode === "observe" || settings.mode === "assist" ? {} : { context: outcome.message };

  const canRewrite = dialect.canRewrite && Boolean(safeRepairs(outcome)?.arguments.startsWith("{"));
  const powers = { canRewrite, canRewriteText: false, canBlock: true };
  const decision = decide(checked, settings.mode, powers, await memoryFor(call, context));
  const { action, note } = decision;
  if (isFault(outcome.status) || action !== "passed") {
    const record = session.recorder.describe(checked, { action, stage: "before" }, settings);
    session.recorder.add(record, settings);
    if (action !== "passed") session.folder?.remember(call, { record });
  }
  const notice = dialect.showsNotices && session.folder && !settings.quiet ? decision.notice : undefined;
  if (action === "blocked") return { denial: note, notice };
  return { context: note, updatedInput: action === "rewritten" ? decision.arguments : undefined, notice };
}
