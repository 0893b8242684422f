// What `log` lists: each faulty call and each event in the telemetry, as JSON or as a line of a table.
import { isFault } from "../engine/types.ts";
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { Action, EventRecord, TelemetryRecord } from "../state/telemetry/record.ts";
import { expireKeptArguments, readKeptArguments } from "../state/telemetry/recorder.ts";
import { tableLines } from "../util/terminal.ts";
import { type CallFacts, type Filters, hostOf, passes, type RecordedCall, sessionKey } from "./call.ts";
import { LinesBySession } from "./join-lines.ts";
import { fieldName, HEADINGS } from "./print/wording.ts";
import { EVENT_COUNTS, zeros } from "./report.ts";
import { countEvent } from "./tally.ts";

interface FaultyLine {
  record: TelemetryRecord;
  /** Its place among all faulty lines, which orders calls of the same time. */
  order: number;
  /** The call's action when an earlier read listed it. */
  listedAction?: Action;
}

/** A stall has `hadCall` once the reply to its nudge has been seen. */
type ListedEvent = Exclude<EventRecord, { event: "after-nudge" | "error" }> & { hadCall?: boolean };
type EventEntry = { time: number; event: ListedEvent };
type FaultEntry = RecordedCall & FaultyLine;
export type Entry = FaultEntry | EventEntry;

const MIN_SESSION_PREFIX = 8;
/** More than `stats` takes, because each garbage collection here also has to visit every faulty line. */
const LINES_PER_COLLECTION = 100_000;

/** The faulty calls and the events in the telemetry, as far as it has been read. */
export class FaultLog {
  /** Of the events that pass the filters. */
  readonly events = zeros(EVENT_COUNTS);
  /** By session. */
  private readonly callCounts = new Map<string, { calls: number; unchecked: number }>();
  private readonly lines = new LinesBySession(LINES_PER_COLLECTION);
  /** By session, then by line number. */
  private readonly faultyLines = new Map<string, Map<number, FaultyLine>>();
  private faultyLineCount = 0;
  /** Each session's nudge that waits for its reply. */
  private readonly nudges = new Map<string, EventEntry>();

  constructor(
    private readonly source: TelemetrySource,
    private readonly filters: Filters,
    private readonly session: string | undefined,
  ) {
    expireKeptArguments();
  }

  /** How many calls are recorded, faulty or not, whatever the filters. */
  countCalls(): { calls: number; unchecked: number } {
    const sum = (name: "calls" | "unchecked"): number =>
      [...this.callCounts.values()].reduce((all, own) => all + own[name], 0);
    return { calls: sum("calls"), unchecked: sum("unchecked") };
  }

  /** What is new since the last read, or has ended differently since, the oldest first. */
  async read(): Promise<Entry[]> {
    const sessions = new Set<string>();
    const events = new Set<EventEntry | undefined>();
    await this.source.read(({ record, time }, isImported) => {
      if ("event" in record) {
        events.add(this.addEvent(record, time));
        return;
      }
      const [key, line] = [sessionKey(record), this.lines.add(record, time, isImported)];
      sessions.add(key);
      if (isFault(record.status) && this.isChosen(record.session))
        this.faultyLines.getOrInsert(key, new Map()).set(line, { record, order: this.faultyLineCount++ });
    });
    const faults = [...sessions].flatMap((key) => this.newFaultsIn(key)).sort((a, b) => a.order - b.order);
    return [...faults, ...events].filter((entry) => entry !== undefined).sort((a, b) => a.time - b.time);
  }

  private newFaultsIn(key: string): FaultEntry[] {
    const calls = this.lines.callsOf(key);
    const unchecked = calls.filter(({ facts }) => facts.status === "unchecked").length;
    this.callCounts.set(key, { calls: calls.length, unchecked });
    return calls.flatMap(({ facts, time, mainLine }) => {
      const line = this.faultyLines.get(key)?.get(mainLine);
      if (!line || !passes(this.filters, facts, time)) return [];
      // A note after a call does not change what became of it.
      if (line.listedAction && (line.listedAction === facts.action || facts.action === "guided")) return [];
      line.listedAction = facts.action;
      return { facts, time, ...line };
    });
  }

  /** Gives the entry that the event adds or changes. */
  private addEvent(record: EventRecord, time: number): EventEntry | undefined {
    if (record.event === "error" || !this.isChosen(record.session) || !passes(this.filters, record, time)) return;
    countEvent(this.events, record);
    const key = sessionKey(record);
    if (record.event === "after-nudge") {
      const nudge = this.nudges.get(key);
      this.nudges.delete(key);
      if (nudge) nudge.event.hadCall = record.hadCall;
      return nudge;
    }
    const entry = { time, event: { ...record, host: hostOf(record.host) } };
    if (record.event === "stall" && record.action === "nudged") this.nudges.set(key, entry);
    return entry;
  }

  private isChosen(session: string | null): boolean {
    if (this.session === undefined || session === this.session) return true;
    return this.session.length >= MIN_SESSION_PREFIX && (session?.startsWith(this.session) ?? false);
  }
}

export const providerOf = (entry: Entry): string | null =>
  ("event" in entry ? entry.event : entry.facts).provider ?? null;

export function jsonLine(entry: Entry): string {
  if ("event" in entry) {
    // A program that reads `log --json` may take every line for a call, so an event has a call's keys too.
    const empty = { callId: null, tool: "", status: "valid", paths: [], problems: [], leak: false, sentAs: null };
    return JSON.stringify({ ...empty, rules: [entry.event.event], fate: null, action: "passed", ...entry.event });
  }
  const { host, model, provider, tool, status, rules, paths, problems, leak, action, fate } = entry.facts;
  const { session, callId, sentAs = null, kept } = entry.record;
  const call = { session, callId, host, model, provider, tool, status, rules, paths, problems, leak, sentAs, action };
  return JSON.stringify({ time: new Date(entry.time).toISOString(), ...call, fate, ...readKeptArguments(kept) });
}

const COLUMNS = ["TIME (UTC)", "HOST", "SESSION", "MODEL", "PROVIDER", "TOOL", "FIELD", "RULE", "WHAT HAPPENED"];
const SESSION_START = 12;
const NAMED_FIELDS = 2;

function whatHappened({ fate = "letThrough", action, leak }: CallFacts): string {
  const word = HEADINGS[fate].toLowerCase();
  if (action === "host-refused") return `${word}, and the host refused it`;
  if (fate === "letThrough" && action === "rewritten") return `${word}, partly repaired`;
  return fate === "letThrough" && leak ? `${word}, and nothing ran` : word;
}

function faultCells({ facts, record: { sentAs } }: FaultEntry): string[] {
  const { tool, paths, rules, problems, status, leak } = facts;
  const fields = paths.slice(0, NAMED_FIELDS).map(fieldName).join(", ");
  const causes = [...(leak && rules.length === 0 ? ["sent as text"] : []), ...problems];
  const unrepaired = status === "rejected" ? [`(${causes.join(", ") || "no safe repair"})`] : [];
  return [
    sentAs ? `${sentAs} → ${tool}` : tool,
    paths.length > NAMED_FIELDS ? `${fields} +${paths.length - NAMED_FIELDS}` : fields || "-",
    [...rules, ...unrepaired].join(", "),
    whatHappened(facts),
  ];
}

/** An event's name, and what happened. */
function eventCells(record: ListedEvent): string[] {
  switch (record.event) {
    case "stall": {
      const followed = record.hadCall === undefined ? "" : `, and ${record.hadCall ? "a" : "no"} call followed`;
      return [`stall (${record.kind})`, record.action === "nudged" ? `nudged${followed}` : "not nudged"];
    }
    case "loop": {
      const size = `${record.length > 1 ? `${record.length} calls, ` : ""}${record.repeats} times`;
      return [`loop (${size})`, record.action === "noted" ? "the model was told" : "only recorded"];
    }
    case "copies":
      return [`copies (${record.count} times)`, record.action === "dropped" ? "one went on" : "only recorded"];
    case "retry": {
      const { inputTokens = "?", outputTokens = "?" } = record;
      return ["extra request", `the proxy asked again; ${inputTokens} tokens in, ${outputTokens} out`];
    }
  }
}

function cellsOf(entry: Entry): string[] {
  const { host, model, provider } = "event" in entry ? entry.event : entry.facts;
  const { session, tool } = { tool: "", ...("event" in entry ? entry.event : entry.record) };
  return [
    new Date(entry.time).toISOString().slice(0, 19).replace("T", " "),
    ...[host, session?.slice(0, SESSION_START) ?? "-", model ?? "-", provider ?? "-"],
    ...("event" in entry ? [tool || "-", "-", ...eventCells(entry.event)] : faultCells(entry)),
  ];
}

/** Gives a function that makes the next lines of one table. Its columns only ever widen, so that the lines align. */
export function logTable(hasProviders: boolean): (entries: readonly Entry[]) => string[] {
  const shown = (row: string[]): string[] => (hasProviders ? row : row.toSpliced(COLUMNS.indexOf("PROVIDER"), 1));
  const widest = [...shown(COLUMNS)];
  let hasStarted = false;
  return (entries) => {
    const rows = entries.map((entry) => shown(cellsOf(entry)));
    const [heading = "", ...lines] = tableLines([widest, ...rows]);
    for (const row of rows)
      for (const [column, cell] of row.entries())
        if (cell.length > (widest[column]?.length ?? 0)) widest[column] = cell;
    const printed = hasStarted ? [] : [heading];
    hasStarted = true;
    for (const [index, entry] of entries.entries()) {
      printed.push(lines[index] ?? "");
      const { before, after } = readKeptArguments("event" in entry ? undefined : entry.record.kept) ?? {};
      if (before !== undefined) printed.push(`  before: ${before}`);
      if (after !== undefined) printed.push(`  after:  ${after}`);
    }
    return printed;
  };
}
