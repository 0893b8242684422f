// Checks a logged session as it would be checked live, and reads from the log what was done about each fault.

import { PREFIX } from "../../engine/notes/wording.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { isFault, type JsonSchema, type Outcome, safeRepairs } from "../../engine/types.ts";
import type { CheckedCall } from "../../session/checker.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { Session } from "../../session/session.ts";
import { followLoop } from "../../session/thread.ts";
import type { Delivery, OfferedTool, Tools, Turn } from "../../session/turn.ts";
import type { Settings } from "../../state/config/settings.ts";
import { SchemaLookup } from "../../state/schemas/lookup.ts";
import { MemoryStore } from "../../state/store.ts";
import type { Action, SessionEvent } from "../../state/telemetry/record.ts";
import { fingerprint } from "../../util/files.ts";
import { canonicalText, tryParse } from "../../util/values.ts";
import type { LogContext } from "./log-files.ts";
import type { LoggedCall, LoggedMessage, LoggedReply, LoggingHost } from "./log-format.ts";

/** A checked call, with what the log shows was done about it. */
export type CallWithAction = CheckedCall & { action: Action };

const OBSERVE_ONLY: Delivery = {
  canApply: () => false,
  canBlock: () => false,
  canAsk: () => false,
  reportsResults: true,
};
/** How many characters of history are searched to tell whether a leak only echoes them. */
const HISTORY_LENGTH = 2 ** 20;
/** A host's refusal stands within this many characters of a result's start, and our notes as near to its end. */
const RESULT_EDGE = 2000;

/** How hosts refuse a name. A refusal of the arguments shows that the tool exists. */
const UNKNOWN_TOOL = /^.{0,200}(?:no such tool|not found|does not exist|unavailable tool|no tool named|unknown tool)/i;
const CUT_OFF: Outcome = { status: "rejected", arguments: "", repairs: [], problems: [{ kind: "cut-off", path: "" }] };
const isCutOff = ({ problems = [] }: Outcome): boolean => problems.some(({ kind }) => kind === "cut-off");

function withoutNotes(result: string): string {
  const start = result.indexOf(PREFIX, result.length - RESULT_EDGE);
  return (start < 0 || wasBlockedByUs(result) ? result : result.slice(0, start)).trimEnd();
}

function actionOf({ result, ranWith }: LoggedCall, host: LoggingHost, outcome: Outcome): Action {
  if (outcome.status !== "valid" && wasBlockedByUs(result?.text)) return "blocked";
  if (result && host.isRefusal(result.text.slice(0, RESULT_EDGE))) return "host-refused";
  const repaired = safeRepairs(outcome)?.arguments;
  if (repaired === undefined || ranWith === undefined) return "passed";
  return canonicalText(tryParse(ranWith)) === canonicalText(tryParse(repaired)) ? "rewritten" : "passed";
}

/** Most hosts validate their own tools before they run them. Any other tool's error may be about the arguments. */
async function wasAccepted({ tool, result }: LoggedCall, host: LoggingHost): Promise<boolean> {
  if (!result?.isError) return result !== undefined;
  return !host.skipsValidation && Object.hasOwn((await host.bundledSchemas?.()) ?? {}, tool);
}

/**
 * Some faults cannot be seen here. Logs hold a call after a plugin's repair, except on DSH. Claude Code and Hermes also
 * hide some of their own repairs, and Hermes the empty replies that it retried.
 */
export class SessionChecker {
  /** Set while the model's last reply is a stall, or a call that stayed text. */
  ending: "stall" | "leak" | undefined;
  /** The stalls and loops that have been found. The caller takes them out. */
  readonly events: SessionEvent[] = [];
  private readonly session: Session;
  private readonly lookup: SchemaLookup;
  private readonly settings: Settings;
  private readonly history: string[] = [];
  private historyLength = 0;
  private readonly toolsThatRan = new Set<string>();
  private prompts = 0;
  private wasNudged = false;

  constructor(
    private readonly log: LogContext,
    settings: Settings,
    schemaFolder: string | undefined,
  ) {
    this.lookup = new SchemaLookup(log.host, schemaFolder, undefined);
    // These digests are never saved, so a fast hash will do.
    const store = new MemoryStore(fingerprint);
    this.session = new Session({ host: log.host, validatorsFor: compileOnce, store });
    this.settings = { ...settings, mode: "observe" };
  }

  message({ text, isFromUser }: LoggedMessage): void {
    if (isFromUser && !text.includes(PREFIX)) this.prompts++;
    this.addToHistory(text);
  }

  async call(logged: LoggedCall): Promise<CallWithAction[]> {
    const { tool, lacks, result } = logged;
    const turn = this.turnOf(logged);
    const calls = [await this.check(logged, turn)];
    this.recordAnswerToNudge(true);
    this.ending = undefined;
    if (!result) return calls;
    if (!result.isError) this.toolsThatRan.add(tool);
    const ran = { tool, arguments: logged.ranWith ?? logged.arguments, lacks };
    const recorder = { addEvent: (loop: SessionEvent) => this.events.push(loop) };
    const ports = { ...this.session.ports, recorder };
    await followLoop(ran, { text: withoutNotes(result.text), failed: result.isError }, logged, turn, ports);
    this.addToHistory(result.text);
    return calls;
  }

  /** A reply may hold calls as text. None of them ran, or the log would have it as a call. */
  async reply(logged: LoggedReply): Promise<CallWithAction[]> {
    const turn = this.turnOf(logged);
    const tools = { ...turn.tools, offered: await this.tools() };
    const { outcome } = await this.session.onReply(logged, { ...turn, tools });
    const { status, stall, leak } = outcome;
    const wasSentBack = logged.response?.includes(PREFIX) === true;
    this.recordAnswerToNudge(leak !== undefined);
    const isStall = stall !== undefined && !logged.isBroken;
    if (isStall) this.events.push({ event: "stall", kind: stall, action: wasSentBack ? "nudged" : "passed" });
    this.wasNudged = isStall && wasSentBack;
    this.ending = leak ? "leak" : isStall ? "stall" : undefined;
    const action = wasSentBack ? "blocked" : "passed";
    const leaked = status === "rejected" ? [{ tool: outcome.tool ?? "", arguments: "", repairs: [] }] : outcome.calls;
    return leaked.map(({ repairs, ...call }) => ({ call, outcome: { ...call, status, repairs }, action }));
  }

  private async check(logged: LoggedCall, turn: Turn): Promise<CallWithAction> {
    const { host } = this.log;
    const call = { tool: logged.tool, arguments: logged.arguments, lacks: logged.lacks };
    const checkWith = async (changes: Tools): Promise<CheckedCall> =>
      (await this.session.beforeCall(call, { ...turn, tools: { ...turn.tools, ...changes } })).checked;
    const checked = await checkWith({});
    const action = actionOf(logged, host, checked.outcome);

    const isUnread = checked.outcome.status === "unchecked" && tryParse(logged.arguments) === undefined;
    // It takes no schema to see that a call was cut off.
    if (logged.cutOff || (isUnread && isCutOff((await checkWith({ isValidated: true })).outcome)))
      return { ...checked, outcome: CUT_OFF, action: actionOf(logged, host, CUT_OFF) };

    if (action === "host-refused" && !checked.found && UNKNOWN_TOOL.test(logged.result?.text ?? "")) {
      // Only such a refusal shows that the name was wrong, since a log need not list every tool.
      const renamed = await checkWith({ offered: await this.tools() });
      if (renamed.outcome.tool !== undefined) return { ...renamed, action };
    }
    const restsOnStoredSchema = isFault(checked.outcome.status) && checked.found?.isUnconfirmed;
    if (action !== "passed" || !restsOnStoredSchema || !(await wasAccepted(logged, host)))
      return { ...checked, action };
    // The host ran the call, so the tool had another schema then. Links and template markers are faults under any schema.
    const { outcome } = await checkWith({ isValidated: true });
    return { call, action, outcome: isFault(outcome.status) ? outcome : { ...outcome, status: "unchecked" } };
  }

  private recordAnswerToNudge(hadCall: boolean): void {
    if (this.wasNudged) this.events.push({ event: "after-nudge", hadCall });
    this.wasNudged = false;
  }

  private addToHistory(text: string): void {
    this.history.push(text);
    this.historyLength += text.length;
    while (this.historyLength - (this.history[0]?.length ?? 0) >= HISTORY_LENGTH)
      this.historyLength -= this.history.shift()?.length ?? 0;
  }

  /** If the log lists no tools, these are the host's built-in tools and the tools that have run. */
  private async tools(): Promise<OfferedTool[]> {
    const { host, facts } = this.log;
    if (facts.tools.size > 0) return [...facts.tools.keys()].map((name) => ({ name }));
    const bundled = Object.keys((await host.bundledSchemas?.()) ?? {});
    const names = [...(bundled.length > 0 ? bundled : Object.keys(host.builtIns)), ...this.toolsThatRan];
    return [...new Set(names)].map((name) => ({ name }));
  }

  private turnOf(logged: LoggedCall | LoggedReply): Turn {
    const call = logged.type === "call" ? logged : undefined;
    const loggedSchema = (tool: string): JsonSchema | undefined =>
      (tool === call?.tool ? call.schema : undefined) ?? this.log.facts.tools.get(tool);
    const lookUp: Tools["lookUp"] = async () => {
      const catalog = await this.lookup.read([]);
      return { ...catalog, find: (tool) => catalog.find(tool, loggedSchema(tool)) };
    };
    return {
      settings: this.settings,
      origin: { provider: logged.provider, model: logged.model },
      ids: { agent: call?.copyKey && "subagent", prompt: String(this.prompts) },
      tools: { lookUp },
      limits: {},
      history: () => ({ messages: this.history, instructions: [] }),
      delivery: OBSERVE_ONLY,
    };
  }
}
