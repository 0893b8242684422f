/** There is no way to say `allow` here: that would skip the user's permission prompt. */
export interface Answer {
  denial?: string | undefined;
  /** JSON text, placed as it is so that its numbers keep their digits. */
  updatedInput?: string | undefined;
  context?: string | undefined;
  /** For a Stop hook: why the model has to go on. */
  goOn?: string | undefined;
  notice?: string | undefined;
}

export function printAnswer(
  event: string,
  { denial, updatedInput, context, goOn, notice }: Answer,
): string | undefined {
  if (goOn !== undefined) return JSON.stringify({ decision: "block", reason: goOn });
  if (denial === undefined && updatedInput === undefined && context === undefined) return undefined;
  const fields = JSON.stringify({
    hookEventName: event,
    permissionDecision: denial && "deny",
    permissionDecisionReason: denial,
    additionalContext: context,
  });
  const output = updatedInput === undefined ? fields : `${fields.slice(0, -1)},"updatedInput":${updatedInput}}`;
  return `{"hookSpecificOutput":${output}${notice === undefined ? "" : `,"systemMessage":${JSON.stringify(notice)}`}}`;
}
