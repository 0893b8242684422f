import { isFault } from "../engine/types.ts";
import { expireKeptArguments, type KeptArguments, readKeptArguments } from "../telemetry/kept-arguments.ts";
import { TelemetryReader } from "../telemetry/read.ts";
import type { Action, TelemetryRecord } from "../telemetry/record.ts";
import { type Call, type Fate, fateOf, type Kind } from "./call.ts";
import { CallTable } from "./call-table.ts";
import { type Filters, passes } from "./filters.ts";

/** One faulty call, as `log --json` prints it. */
export interface LogEntry extends Omit<Kind, "leak">, Partial<KeptArguments> {
  time: string;
  session: string | null;
  callId: string | null;
  sentAs: string | null;
  problems: string[];
  leak: boolean;
  action: Action;
  fate: Fate;
}

export interface FaultyCall {
  call: Call;
  /** The first line that told of the fault. */
  record: TelemetryRecord;
}

/** As much of a session's id as `log` prints. */
export const SESSION_START = 12;
const SHORTEST_START = 8;

/** The faulty calls in the telemetry, as far as it has been read. */
export class FaultLog {
  /** How many calls are recorded, faulty or not, whatever the filters. */
  calls = 0;
  private readonly reader: TelemetryReader;
  private readonly table = new CallTable();
  private readonly faults = new Map<number, FaultyCall>();

  constructor(
    private readonly filters: Filters,
    private readonly session: string | undefined,
    follows: boolean,
  ) {
    this.reader = new TelemetryReader(follows);
    expireKeptArguments();
  }

  /** The faults that are new since the last read, or whose action has changed, the oldest first. */
  async read(): Promise<FaultyCall[]> {
    const changed = new Map<number, FaultyCall>();
    await this.reader.read((line) => {
      const call = this.table.add(line);
      if (call.lines === 1) this.calls++;
      if (!isFault(call.kind.status) || !this.isInSession(line.record)) return;
      const known = this.faults.get(call.number);
      const fault = { call, record: known?.record ?? line.record };
      this.faults.set(call.number, fault);
      // Advice after a call changes nothing of what became of it.
      const isNews = !known || (known.call.action !== call.action && call.action !== "guided");
      if (isNews || changed.has(call.number)) changed.set(call.number, fault);
    });
    const wanted = [...changed.values()].filter(({ call }) => passes(this.filters, call));
    return wanted.sort((a, b) => a.call.time - b.call.time);
  }

  private isInSession({ session }: TelemetryRecord): boolean {
    if (this.session === undefined || session === this.session) return true;
    return this.session.length >= SHORTEST_START && (session?.startsWith(this.session) ?? false);
  }
}

export function entryOf({ call, record }: FaultyCall): LogEntry {
  const { leak = false, ...kind } = call.kind;
  const { session, callId, sentAs = null, problems = [] } = record;
  return {
    time: new Date(call.time).toISOString(),
    ...{ session, callId, ...kind, sentAs, problems, leak },
    action: call.action,
    fate: fateOf(call) as Fate,
    ...readKeptArguments(record.kept),
  };
}
