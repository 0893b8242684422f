import type { Settings } from "../../config/settings.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import type { JsonSchema, Outcome } from "../../engine/types.ts";
import type { FoundSchema } from "../../schemas/lookup.ts";
import { wasBlockedByUs } from "../../session/blocked-response.ts";
import type { SeenCall } from "../../session/checked-call.ts";
import { Sessions } from "../../session/sessions.ts";
import type { Action } from "../../telemetry/record.ts";
import { canonicalText, tryParse } from "../../util/values.ts";
import type { ReplayedCall } from "./replay-log.ts";

export interface Judgement {
  verdict: Outcome;
  action: Action;
  found: FoundSchema | undefined;
}

function actionOf({ host, result, ranWith }: ReplayedCall, verdict: Outcome): Action {
  if (verdict.status !== "valid" && wasBlockedByUs(result?.text)) return "blocked";
  const rewritten =
    verdict.status === "repaired" &&
    ranWith !== undefined &&
    canonicalText(tryParse(ranWith)) === canonicalText(tryParse(verdict.arguments));
  if (rewritten) return "rewritten";
  return result && host.isRefusal(result.text) ? "host-refused" : "passed";
}

/** Checks logged calls as the hook would have, in sessions that write nothing. */
export class LoggedCallJudge {
  private readonly sessions: Sessions;

  constructor(
    private readonly settings: Settings,
    schemaFolder: string | undefined,
  ) {
    this.sessions = new Sessions({ schemaFolder, validatorsFor: compileOnce });
  }

  async judge(logged: ReplayedCall): Promise<Judgement> {
    const { host, tool, text, provider, model, facts } = logged;
    const call: SeenCall = text === undefined ? { tool, arguments: "", lacks: "abridged" } : { tool, arguments: text };
    const loggedSchema = (name: string): JsonSchema | undefined =>
      (name === tool ? logged.schema : undefined) ?? facts.tools.get(name);
    const turn = { settings: this.settings, provider, model, loggedSchema };
    const { outcome, found } = await this.sessions.get(host, undefined).checker.checkCall(call, turn);
    return { verdict: outcome, found, action: actionOf(logged, outcome) };
  }
}
