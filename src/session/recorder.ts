import type { Settings } from "../config/settings.ts";
import { isFault } from "../engine/types.ts";
import { tryToAppend } from "../telemetry/append.ts";
import { keepArguments } from "../telemetry/kept-arguments.ts";
import { privateToolName } from "../telemetry/private-names.ts";
import { createRecord, type Sighting, type TelemetryRecord } from "../telemetry/record.ts";
import { printable } from "../util/terminal.ts";
import type { CheckedCall } from "./checked-call.ts";
import { safeRepairs } from "./problems.ts";

/** One session's telemetry. The lines of a batch are gathered, and written at once. */
export class Recorder {
  private readonly waiting: TelemetryRecord[] = [];

  constructor(
    private readonly host: string,
    private readonly session: string | undefined,
  ) {}

  describe(
    checked: CheckedCall,
    how: Pick<Sighting, "action" | "stage" | "leak">,
    settings: Settings,
  ): TelemetryRecord {
    const { call, outcome, model, found } = checked;
    const { host, session } = this;
    const { callId, tool } = call;
    const record = createRecord({ host, session, callId, model, tool, outcome, schema: found?.schema, ...how });
    if (!settings.keepArguments || !settings.telemetry || !isFault(outcome.status) || call.lacks) return record;
    return keepArguments(record, { before: call.arguments, after: safeRepairs(outcome)?.arguments });
  }

  add(record: TelemetryRecord, settings: Settings): void {
    if (settings.telemetry) this.waiting.push(record);
  }

  /** Gives the lines that it wrote, or would have written on a disk that allowed it. */
  flush(): TelemetryRecord[] {
    if (this.waiting.length > 0) tryToAppend(this.waiting);
    return this.waiting.splice(0);
  }

  /** For the `debug` setting. It never holds an argument. */
  debugLine({ call, outcome, found, model }: CheckedCall): string {
    const facts = {
      host: this.host,
      tool: privateToolName(call.tool),
      model,
      schema: found?.origin ?? "none",
      status: outcome.status,
      rules: [...new Set(outcome.repairs.map(({ rule }) => rule))],
      reason: outcome.reason,
    };
    return `tool-repair debug: ${printable(JSON.stringify(facts))}`;
  }
}
