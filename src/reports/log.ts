// What `log` lists: each faulty call and each event in the telemetry, as JSON or as a line of a table.
import { isFault } from "../engine/types.ts";
import type { TelemetrySource } from "../state/telemetry/read.ts";
import type { Action, EventRecord, TelemetryRecord } from "../state/telemetry/record.ts";
import { expireKeptArguments, readKeptArguments } from "../state/telemetry/recorder.ts";
import { tableLines } from "../util/terminal.ts";
import { type CallFacts, type Filters, hostOf, passes, sessionKey } from "./call.ts";
import { LinesBySession } from "./join-lines.ts";
import { fieldName, HEADINGS } from "./print/wording.ts";
import { EVENT_COUNTS, zeros } from "./report.ts";
import { countEvent } from "./tally.ts";

type FaultEntry = Omit<CallFacts, "stage" | "isImported" | "index" | "kinds"> &
  Pick<TelemetryRecord, "time" | "session" | "callId"> & { sentAs: string | null; kept: string | undefined };
/** A stall has `hadCall` once the reply to its nudge has been seen. */
type EventEntry = Exclude<EventRecord, { event: "after-nudge" | "error" }> & { hadCall?: boolean };
export type Entry = FaultEntry | EventEntry;

interface FaultyLine {
  record: TelemetryRecord;
  /** Its place among all faulty lines, which orders calls of the same time. */
  order: number;
  /** The call's action when an earlier read listed it. */
  listedAction?: Action;
}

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
    return [...faults.map(({ entry }) => entry), ...events]
      .flatMap((entry) => (entry ? { entry, time: Date.parse(entry.time) } : []))
      .sort((a, b) => a.time - b.time)
      .map(({ entry }) => entry);
  }

  private newFaultsIn(key: string): { entry: FaultEntry; order: number }[] {
    const calls = this.lines.callsOf(key);
    const unchecked = calls.filter(({ facts }) => facts.status === "unchecked").length;
    this.callCounts.set(key, { calls: calls.length, unchecked });
    return calls.flatMap(({ facts, time, mainLine }) => {
      const line = this.faultyLines.get(key)?.get(mainLine);
      if (!line || !passes(this.filters, facts, time)) return [];
      // A note after a call does not change what became of it.
      if (line.listedAction && (line.listedAction === facts.action || facts.action === "guided")) return [];
      line.listedAction = facts.action;
      return { entry: faultEntry(facts, time, line.record), order: line.order };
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
      return nudge && Object.assign(nudge, { hadCall: record.hadCall });
    }
    const entry = { ...record, host: hostOf(record.host) };
    if (record.event === "stall" && record.action === "nudged") this.nudges.set(key, entry);
    return entry;
  }

  private isChosen(session: string | null): boolean {
    if (this.session === undefined || session === this.session) return true;
    return this.session.length >= MIN_SESSION_PREFIX && (session?.startsWith(this.session) ?? false);
  }
}

function faultEntry(facts: CallFacts, time: number, record: TelemetryRecord): FaultEntry {
  const { host, model, provider, tool, status, rules, paths, problems, leak, action, fate } = facts;
  const { session, callId, sentAs = null, kept } = record;
  const call = { session, callId, host, model, provider, tool, status, rules, paths, problems, leak, sentAs, action };
  return { time: new Date(time).toISOString(), ...call, fate, kept };
}

/** A program that reads `log --json` may take every line for a call, so an event has a call's keys too. */
export function jsonLine(entry: Entry): string {
  if (!("event" in entry)) return JSON.stringify({ ...entry, kept: undefined, ...readKeptArguments(entry.kept) });
  const empty = { callId: null, tool: "", status: "valid", paths: [], problems: [], leak: false, sentAs: null };
  return JSON.stringify({ ...empty, rules: [entry.event], fate: null, action: "passed", ...entry });
}

const COLUMNS = ["TIME (UTC)", "HOST", "SESSION", "MODEL", "PROVIDER", "TOOL", "FIELD", "RULE", "WHAT HAPPENED"];
const SESSION_START = 12;
const NAMED_FIELDS = 2;

function whatHappened({ fate = "letThrough", action, leak }: FaultEntry): string {
  const word = HEADINGS[fate].toLowerCase();
  if (action === "host-refused") return `${word}, and the host refused it`;
  if (fate === "letThrough" && action === "rewritten") return `${word}, partly repaired`;
  return fate === "letThrough" && leak ? `${word}, and nothing ran` : word;
}

function faultCells(entry: FaultEntry): string[] {
  const { tool, sentAs, paths, rules, problems, status, leak } = entry;
  const fields = paths.slice(0, NAMED_FIELDS).map(fieldName).join(", ");
  const causes = [...(leak && rules.length === 0 ? ["sent as text"] : []), ...problems];
  const unrepaired = status === "rejected" ? [`(${causes.join(", ") || "no safe repair"})`] : [];
  return [
    sentAs === null ? tool : `${sentAs} → ${tool}`,
    paths.length > NAMED_FIELDS ? `${fields} +${paths.length - NAMED_FIELDS}` : fields || "-",
    [...rules, ...unrepaired].join(", "),
    whatHappened(entry),
  ];
}

/** An event's name, and what happened. */
function eventCells(entry: EventEntry): string[] {
  switch (entry.event) {
    case "stall": {
      const followed = entry.hadCall === undefined ? "" : `, and ${entry.hadCall ? "a" : "no"} call followed`;
      return [`stall (${entry.kind})`, entry.action === "nudged" ? `nudged${followed}` : "not nudged"];
    }
    case "loop": {
      const size = `${entry.length > 1 ? `${entry.length} calls, ` : ""}${entry.repeats} times`;
      return [`loop (${size})`, entry.action === "noted" ? "the model was told" : "only recorded"];
    }
    case "copies":
      return [`copies (${entry.count} times)`, entry.action === "dropped" ? "one went on" : "only recorded"];
    case "retry": {
      const { inputTokens = "?", outputTokens = "?" } = entry;
      return ["extra request", `the proxy asked again; ${inputTokens} tokens in, ${outputTokens} out`];
    }
  }
}

function cellsOf(entry: Entry): string[] {
  const { time, host, session, model, provider } = entry;
  return [
    new Date(time).toISOString().slice(0, 19).replace("T", " "),
    ...[host, session?.slice(0, SESSION_START) ?? "-", model ?? "-", provider ?? "-"],
    ...("event" in entry ? [("tool" in entry && entry.tool) || "-", "-", ...eventCells(entry)] : faultCells(entry)),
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
      const { before, after } = readKeptArguments("event" in entry ? undefined : entry.kept) ?? {};
      if (before !== undefined) printed.push(`  before: ${before}`);
      if (after !== undefined) printed.push(`  after:  ${after}`);
    }
    return printed;
  };
}
