import type { Settings } from "../../config/settings.ts";
import { PREFIX } from "../../engine/fates.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { SchemaLookup } from "../../schemas/lookup.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import type { Recorder } from "../../session/ports.ts";
import { Session } from "../../session/session.ts";
import { MemoryStore } from "../../session/store.ts";
import { type OfferedTool, STREAM_ABILITIES, type Turn } from "../../session/turn.ts";
import type { SessionEvent } from "../../telemetry/event.ts";
import { privateToolName } from "../../telemetry/private-names.ts";
import { createRecord } from "../../telemetry/record.ts";
import { fingerprint } from "../../util/read.ts";
import { checkLogged, type LoggedOutcome } from "./check-logged.ts";
import type { LogContext } from "./replay-log.ts";
import type { LoggedCall, LoggedMessage, LoggedReply, LogOrigin } from "./timeline.ts";

const LOOKS_ON = { ...STREAM_ABILITIES, canRewrite: false, canBlock: false, canAsk: false };
/** How far back a leak is looked for as an echo, in characters. */
const HISTORY_LENGTH = 2 ** 20;
/** Our notes stand at the end of a result. */
const NOTES_LENGTH = 2000;

function withoutNotes(result: string): string {
  const start = result.indexOf(PREFIX, result.length - NOTES_LENGTH);
  return (start < 0 || wasBlockedByUs(result) ? result : result.slice(0, start)).trimEnd();
}

/** Nothing is stored or decided by these digests, so a quick hash will do. */
class QuickStore extends MemoryStore {
  override digest(text: string): string {
    return fingerprint(text);
  }
}

/** Plays one logged session through a session that only observes, and writes nothing. */
export class PastSession {
  /** What the model's last reply was. */
  ending: "stall" | "leak" | undefined;
  private readonly session: Session;
  private readonly settings: Settings;
  private readonly events: SessionEvent[] = [];
  private readonly history: string[] = [];
  private historyLength = 0;
  private readonly called = new Set<string>();
  private prompts = 0;
  private wasNudged = false;

  constructor(
    private readonly log: LogContext,
    settings: Settings,
    schemaFolder: string | undefined,
  ) {
    const { host } = log;
    const unnamed = { host: host.name, session: undefined, callId: undefined, model: undefined, schema: undefined };
    // What was done about a call is read from the log, so only the session's events are kept.
    const recorder: Recorder = {
      describe: ({ call, outcome }, how) => createRecord({ ...unnamed, tool: call.tool, outcome, ...how }),
      add: () => {},
      addEvent: (event) => this.events.push("tool" in event ? { ...event, tool: privateToolName(event.tool) } : event),
    };
    const lookup = new SchemaLookup(host, schemaFolder, undefined);
    this.session = new Session({ host, lookup, recorder, validatorsFor: compileOnce, store: new QuickStore() });
    this.settings = { ...settings, mode: "observe" };
  }

  hear({ text, isFromUser }: LoggedMessage): void {
    if (isFromUser && !text.includes(PREFIX)) this.prompts++;
    this.remember(text);
  }

  async call(logged: LoggedCall): Promise<LoggedOutcome[]> {
    const { tool, text, lacks, schema, result, copyKey } = logged;
    const loggedSchema = (name: string): JsonSchema | undefined =>
      (name === tool ? schema : undefined) ?? this.log.facts.tools.get(name);
    const turn = { ...this.turnOf(logged), loggedSchema, agent: copyKey && "subagent" };
    const checked = await checkLogged(logged, this.log.host, this.session, turn, () => this.tools());
    this.answerNudge(true);
    this.ending = undefined;
    if (!result) return [checked];
    if (!result.isError) this.called.add(tool);
    const call = { tool, arguments: logged.ranWith ?? text, lacks };
    await this.session.afterCall({ call, turn }, { text: withoutNotes(result.text), failed: result.isError });
    this.remember(result.text);
    return [checked];
  }

  /** The calls that a reply holds as text. None of them ran, or the log would have it as a call. */
  async reply(logged: LoggedReply): Promise<LoggedOutcome[]> {
    const { outcome } = await this.session.onReply(logged, { ...this.turnOf(logged), tools: await this.tools() });
    const { status, stall, leak } = outcome;
    const wasSentBack = logged.response?.includes(PREFIX) === true;
    // The session, which only observes, has recorded the stall as passed.
    this.events.length = 0;
    this.answerNudge(leak !== undefined);
    const isStall = stall !== undefined && !logged.isBroken;
    if (isStall) this.events.push({ event: "stall", kind: stall, action: wasSentBack ? "nudged" : "passed" });
    this.wasNudged = isStall && wasSentBack;
    this.ending = leak ? "leak" : isStall ? "stall" : undefined;
    const action = wasSentBack ? "blocked" : "passed";
    const calls = status === "rejected" ? [{ tool: outcome.tool ?? "", arguments: "", repairs: [] }] : outcome.calls;
    return calls.map(({ repairs, ...call }) => ({ call, outcome: { ...call, status, repairs }, action, leak: true }));
  }

  /** The events of the last call or reply. */
  takeEvents(): SessionEvent[] {
    return this.events.splice(0);
  }

  private answerNudge(hadCall: boolean): void {
    if (this.wasNudged) this.events.push({ event: "after-nudge", hadCall });
    this.wasNudged = false;
  }

  private remember(text: string): void {
    this.history.push(text);
    this.historyLength += text.length;
    // Half at a time, so that the cost per text stays the same.
    if (this.historyLength <= 2 * HISTORY_LENGTH) return;
    let dropped = 0;
    for (const { length } of this.history) {
      if (this.historyLength - length < HISTORY_LENGTH) break;
      this.historyLength -= length;
      dropped++;
    }
    this.history.splice(0, dropped);
  }

  /** A log without a list of tools still shows its host, whose built-in tools are known, and the tools that ran. */
  private async tools(): Promise<OfferedTool[]> {
    const { host, facts } = this.log;
    if (facts.tools.size > 0) return [...facts.tools.keys()].map((name) => ({ name }));
    const bundled = Object.keys((await host.bundledSchemas?.()) ?? {});
    const names = [...(bundled.length > 0 ? bundled : Object.keys(host.builtIns)), ...this.called];
    return [...new Set(names)].map((name) => ({ name }));
  }

  private turnOf({ provider, model }: LogOrigin): Turn {
    return {
      ...{ settings: this.settings, abilities: LOOKS_ON, provider, model, promptId: String(this.prompts) },
      history: () => this.history,
      loggedSchema: (name) => this.log.facts.tools.get(name),
    };
  }
}
