import { routeOf } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import type { Outcome } from "../../engine/types.ts";
import { repairWithSettings } from "../../repair-tool-call.ts";
import { type FoundSchema, findSchema } from "../../schemas/lookup.ts";
import { wasBlockedByUs } from "../../session/blocked-response.ts";
import type { Action } from "../../telemetry/record.ts";
import { canonicalText, tryParse } from "../../util/values.ts";
import type { ReplayedCall } from "./replay-log.ts";

export interface Judgement {
  verdict: Outcome;
  action: Action;
  found: FoundSchema | undefined;
}

/** The host keeps only the start of long text that is not JSON, so whether it could be repaired is unknown. */
const ABRIDGED: Outcome = { status: "rejected", arguments: "", repairs: [] };

function actionOf({ host, result, ranWith }: ReplayedCall, verdict: Outcome): Action {
  if (verdict.status !== "valid" && wasBlockedByUs(result?.text)) return "blocked";
  const rewritten =
    verdict.status === "repaired" &&
    ranWith !== undefined &&
    canonicalText(tryParse(ranWith)) === canonicalText(tryParse(verdict.arguments));
  if (rewritten) return "rewritten";
  return result && host.isRefusal(result.text) ? "host-refused" : "passed";
}

/** Judges logged calls as the hook would have, but keeps no state on disk. */
export class LoggedCallJudge {
  private readonly onDisk = new Map<string, FoundSchema | undefined>();

  constructor(
    private readonly settings: Settings,
    private readonly schemaFolder: string | undefined,
  ) {}

  async judge(call: ReplayedCall): Promise<Judgement> {
    const { host, tool, text } = call;
    const found = await this.schemaFor(call);
    const question = {
      tool,
      arguments: text,
      schema: found?.schema,
      model: routeOf(call.provider, call.model),
      knownTools: found ? undefined : [...call.facts.tools.keys()],
    };
    const verdict = text === undefined ? ABRIDGED : repairWithSettings(question, this.settings, host.builtIns);
    return { verdict, found, action: actionOf(call, verdict) };
  }

  private async schemaFor({ host, tool, schema, facts }: ReplayedCall): Promise<FoundSchema | undefined> {
    const key = `${host.name}/${tool}`;
    if (!this.onDisk.has(key))
      this.onDisk.set(key, await findSchema(tool, { folder: this.schemaFolder, logs: [], host }, false));
    const stored = this.onDisk.get(key);
    const logged = schema ?? facts.tools.get(tool);
    return logged === undefined || stored?.origin === "--schemas" ? stored : { schema: logged, origin: "session log" };
  }
}
