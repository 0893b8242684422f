import type { Settings } from "../../config/settings.ts";
import { PREFIX } from "../../engine/messages.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { isFault, type Outcome } from "../../engine/types.ts";
import { SchemaLookup } from "../../schemas/lookup.ts";
import { type CheckedCall, safeRepairs } from "../../session/checker.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { Session } from "../../session/session.ts";
import { MemoryStore } from "../../session/store.ts";
import { type HostTools, STREAM_ABILITIES, type Turn } from "../../session/turn.ts";
import type { Action } from "../../telemetry/record.ts";
import { canonicalText, tryParse } from "../../util/values.ts";
import type { ReplayedCall, ReplayedReply } from "./replay-log.ts";

/** A logged call with its outcome, and what the log shows was done about it. */
export interface PastCall extends CheckedCall {
  action: Action;
  leak?: true;
}

const LOOKS_ON = { ...STREAM_ABILITIES, canRewrite: false, canBlock: false, canAsk: false };

function actionOf({ host, result, ranWith }: ReplayedCall, outcome: Outcome): Action {
  if (outcome.status !== "valid" && wasBlockedByUs(result?.text)) return "blocked";
  if (result && host.isRefusal(result.text)) return "host-refused";
  const repaired = safeRepairs(outcome)?.arguments;
  if (repaired === undefined || ranWith === undefined) return "passed";
  return canonicalText(tryParse(ranWith)) === canonicalText(tryParse(repaired)) ? "rewritten" : "passed";
}

/** A host validates its own tools before it runs them. An MCP tool's error may be about the arguments. */
async function wasAccepted({ host, tool, result }: ReplayedCall): Promise<boolean> {
  return result !== undefined && (!result.isError || Object.hasOwn((await host.bundledSchemas?.()) ?? {}, tool));
}

/** A log without a list of tools still shows its host, whose built-in tools are known. */
async function toolsOf({ host, facts }: ReplayedCall | ReplayedReply): Promise<Turn["tools"]> {
  const names = facts.tools.size > 0 ? [...facts.tools.keys()] : Object.keys((await host.bundledSchemas?.()) ?? {});
  return names.map((name) => ({ name }));
}

/** Checks logged calls and replies as they would be checked live, in sessions that write nothing. */
export class LogChecker {
  private readonly sessions = new Map<HostTools, Session>();

  constructor(
    private readonly settings: Settings,
    private readonly schemaFolder: string | undefined,
  ) {}

  async checkCall(logged: ReplayedCall): Promise<PastCall> {
    const { tool, text, lacks, schema, facts } = logged;
    const call = { tool, arguments: text, lacks };
    const [session, turn] = this.open(logged);
    turn.loggedSchema = (name) => (name === tool ? schema : undefined) ?? facts.tools.get(name);
    const { checked } = await session.beforeCall(call, turn);
    const action = actionOf(logged, checked.outcome);

    if (action === "host-refused" && !checked.found) {
      // Only a refusal shows that the name was wrong, since a log need not list every tool.
      const { checked: renamed } = await session.beforeCall(call, { ...turn, tools: await toolsOf(logged) });
      if (renamed.outcome.tool !== undefined) return { ...renamed, action };
    }
    const restsOnStoredSchema = isFault(checked.outcome.status) && checked.found?.isUnconfirmed;
    if (action !== "passed" || !restsOnStoredSchema || !(await wasAccepted(logged))) return { ...checked, action };
    // The tool had another schema then. Links and template markers are faults under any schema.
    const { outcome } = (await session.beforeCall(call, { ...turn, skipSchema: true })).checked;
    return { call, action, outcome: isFault(outcome.status) ? outcome : { ...outcome, status: "unchecked" } };
  }

  /** The calls that a reply holds as text. None of them ran, or the log would have it as a call. */
  async checkReply(logged: ReplayedReply): Promise<PastCall[]> {
    const [session, turn] = this.open(logged);
    const { outcome } = await session.onReply(logged, { ...turn, tools: await toolsOf(logged) });
    const { status } = outcome;
    const action = logged.response?.includes(PREFIX) ? "blocked" : "passed";
    const calls = status === "rejected" ? [{ tool: outcome.tool ?? "", arguments: "", repairs: [] }] : outcome.calls;
    return calls.map(({ repairs, ...call }) => ({ call, outcome: { ...call, status, repairs }, action, leak: true }));
  }

  private open({ host, provider, model, facts }: ReplayedCall | ReplayedReply): [Session, Turn] {
    const turn: Turn = {
      settings: this.settings,
      abilities: LOOKS_ON,
      provider,
      model,
      loggedSchema: (name) => facts.tools.get(name),
    };
    const open = (): Session => {
      const lookup = new SchemaLookup(host, this.schemaFolder, undefined);
      return new Session({ host, lookup, validatorsFor: compileOnce, store: new MemoryStore() });
    };
    return [this.sessions.getOrInsertComputed(host, open), turn];
  }
}
