import { isFault } from "../engine/types.ts";
import type { Settings } from "../state/config/settings.ts";
import { tryToAppend } from "../state/telemetry/append.ts";
import type { EventRecord, SessionEvent } from "../state/telemetry/event.ts";
import { keepArguments } from "../state/telemetry/kept-arguments.ts";
import { privateToolName } from "../state/telemetry/private-names.ts";
import { createRecord, type Sighting, TELEMETRY_FORMAT, type TelemetryRecord } from "../state/telemetry/record.ts";
import { printable } from "../util/terminal.ts";
import { type CheckedCall, type Origin, safeRepairs } from "./checker.ts";
import type { Recorder } from "./ports.ts";

export type WriteTelemetry = typeof tryToAppend;

/** One session's telemetry. The lines of a batch are gathered, and written at once. */
export class TelemetryRecorder implements Recorder {
  /** They never hold an argument. */
  readonly debugLines: string[] = [];
  private readonly events: EventRecord[] = [];
  private readonly waiting: TelemetryRecord[] = [];

  constructor(
    private readonly host: string,
    private readonly session: string | undefined,
    private readonly write: WriteTelemetry = tryToAppend,
  ) {}

  describe(
    checked: CheckedCall,
    how: Pick<Sighting, "action" | "stage" | "leak">,
    settings: Settings,
  ): TelemetryRecord {
    const { call, outcome, model, provider, found } = checked;
    const { host, session } = this;
    const { id: callId, tool } = call;
    const record = createRecord({
      host,
      session,
      callId,
      model,
      provider,
      tool,
      outcome,
      schema: found?.schema,
      ...how,
    });
    if (!settings.keepArguments || !settings.telemetry || !isFault(outcome.status) || call.lacks) return record;
    return keepArguments(record, { before: call.arguments, after: safeRepairs(outcome)?.arguments });
  }

  add(record: TelemetryRecord, settings: Settings): void {
    if (settings.telemetry) this.waiting.push(record);
  }

  addEvent(event: SessionEvent, { model, provider }: Origin, settings: Settings): void {
    if (!settings.telemetry) return;
    const origin = {
      host: this.host,
      session: this.session ?? null,
      model: model ?? null,
      ...(provider && { provider }),
    };
    const named = "tool" in event ? { ...event, tool: privateToolName(event.tool) } : event;
    this.events.push({ v: TELEMETRY_FORMAT, time: new Date().toISOString(), ...origin, ...named });
  }

  /** Gives the calls' lines that it wrote, or would have written on a disk that allowed it. */
  flush(): TelemetryRecord[] {
    if (this.events.length > 0) this.write(this.events.splice(0), "events");
    if (this.waiting.length > 0) this.write(this.waiting);
    return this.waiting.splice(0);
  }

  debug({ call, outcome, found, model }: CheckedCall): void {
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
