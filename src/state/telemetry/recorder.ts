// Collects one session's telemetry, and writes all lines of a batch at once.
import { type Call, isFault, type Outcome, safeRepairs } from "../../engine/types.ts";
import { printable } from "../../util/terminal.ts";
import type { Settings } from "../config/settings.ts";
import type { FoundSchema } from "../schemas/lookup.ts";
import { tryToAppend } from "./append.ts";
import { keepArguments } from "./kept-arguments.ts";
import { privateToolName } from "./private-names.ts";
import type { EventRecord, SessionEvent } from "./record.ts";
import { type Action, createRecord, type Stage, TELEMETRY_FORMAT, type TelemetryRecord } from "./record.ts";

export type WriteTelemetry = typeof tryToAppend;

/** The model that wrote a reply, and who served it. */
export interface ModelSource {
  model?: string | undefined;
  provider?: string | undefined;
}

/** A call, with what the engine found and the schema that it used. */
export interface CallReport extends ModelSource {
  call: Call;
  outcome: Outcome;
  found?: FoundSchema | undefined;
}

export class Recorder {
  /** They never hold an argument. */
  readonly debugLines: string[] = [];
  private readonly events: EventRecord[] = [];
  private readonly calls: TelemetryRecord[] = [];

  constructor(
    private readonly host: string,
    private readonly session: string | undefined,
    private readonly write: WriteTelemetry = tryToAppend,
  ) {}

  /** Returns the call's record, also when telemetry is off. `leak` marks a call that was sent as text. */
  addCall(
    { call, outcome, model, provider, found }: CallReport,
    { action, stage = "stream", leak }: { action: Action; stage?: Stage; leak?: true | undefined },
    settings: Settings,
  ): TelemetryRecord {
    const origin = { host: this.host, session: this.session, callId: call.id, model, provider };
    const record = createRecord({ ...origin, tool: call.tool, outcome, schema: found?.schema, action, stage, leak });
    const keeps = settings.keepArguments && settings.telemetry && isFault(outcome.status) && !call.lacks;
    const kept = { before: call.arguments, after: safeRepairs(outcome)?.arguments };
    return this.add(keeps ? keepArguments(record, kept) : record, settings);
  }

  add(record: TelemetryRecord, settings: Settings): TelemetryRecord {
    if (settings.telemetry) this.calls.push(record);
    return record;
  }

  addEvent(event: SessionEvent, { model, provider }: ModelSource, settings: Settings): void {
    if (!settings.telemetry) return;
    const { host, session = null } = this;
    const origin = { host, session, model: model ?? null, ...(provider && { provider }) };
    const named = "tool" in event ? { ...event, tool: privateToolName(event.tool) } : event;
    this.events.push({ v: TELEMETRY_FORMAT, time: new Date().toISOString(), ...origin, ...named });
  }

  /** Writes what has been collected. Returns the calls' records, whether or not the disk took them. */
  flush(): TelemetryRecord[] {
    if (this.events.length > 0) this.write(this.events.splice(0), "events");
    if (this.calls.length > 0) this.write(this.calls);
    return this.calls.splice(0);
  }

  debug({ call, outcome, found, model }: CallReport): void {
    const facts = {
      host: this.host,
      tool: privateToolName(call.tool),
      model,
      schema: found?.origin ?? "none",
      status: outcome.status,
      rules: [...new Set(outcome.repairs.map(({ rule }) => rule))],
      reason: outcome.reason,
    };
    this.debugLines.push(`tool-repair debug: ${printable(JSON.stringify(facts))}`);
  }
}
