// `scan --import`. It is how figures arrive from DSH's bridges, whose sandbox keeps the hook from writing telemetry.
import { statePath } from "../../state/config/environment.ts";
import { TelemetryReader } from "../../state/telemetry/read.ts";
import type { TelemetryRecord } from "../../state/telemetry/record.ts";
import { appendRecords } from "../../state/telemetry/recorder.ts";
import { causeOf } from "../../util/files.ts";
import { factsOf, sessionKey } from "../call.ts";
import { idOf, LineJoiner } from "../join-lines.ts";

const RECORDS_PER_WRITE = 1000;
/** How far a call's time in the telemetry may be from its time in the log. Without an id, time is the main evidence. */
const MAX_GAP_WITHOUT_ID_MS = 60_000;
const MAX_GAP_WITH_ID_MS = 3_600_000;

/** A logged call, which the telemetry may or may not have. */
interface Candidate {
  record: TelemetryRecord;
  time: number;
  /** False if the log gives no time, so that `time` may differ in the next import. */
  isTimed: boolean;
  /** Whether it passes the filters. A call that does not is still matched with the hooks' lines. */
  isWanted: boolean;
}

const sessionAndTool = (record: TelemetryRecord): string => `${record.tool}\0${sessionKey(record)}`;
const toolAndId = ({ tool, callId }: TelemetryRecord): string => `${tool}\0${callId}`;
const hash = (text: string): number => Number(Bun.hash(text));

/** The proxy records a salted hash in place of the session's id, so its lines cannot be matched to a log by session. */
const isFromProxy = ({ stage, session }: TelemetryRecord): boolean =>
  stage === "stream" && /^[0-9a-f]{32}$/.test(session ?? "");
/** Used in place of the tool's name for a call that was sent as text and not recovered. */
const STAYED_TEXT = "";

/** Calls are matched within groups: those with one session, tool and id, or a session's calls that stayed text. */
function groupOf(record: TelemetryRecord): number {
  const id = record.callId?.replace(/#\d+$/, "");
  return hash(record.leak ? sessionKey(record) : `${sessionAndTool(record)}\0${id}`);
}

function countUp(counts: Map<number, number>, key: number): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}

/** The candidates that are left when the nearest one is taken away for each of the `recorded` times. */
function unrecorded(candidates: Candidate[], recorded: readonly number[]): Candidate[] {
  const spare = candidates.length - recorded.length;
  const left: Candidate[] = [];
  let at = 0;
  candidates.sort((a, b) => a.time - b.time);
  for (const time of recorded) {
    const distance = (index: number): number => Math.abs((candidates[index] as Candidate).time - time);
    while (left.length < spare && distance(at + 1) < distance(at)) left.push(candidates[at++] as Candidate);
    at++;
  }
  return [...left, ...candidates.slice(at)];
}

/** Recorded calls under keys that are not unique. A logged call matches one with the same key and a nearby time. */
class CallsByTime {
  /** Each bucket holds one key's times within a span of `maxGapMs`, so a search reads only three buckets. */
  private readonly times = new Map<number, number[]>();

  constructor(private readonly maxGapMs: number) {}

  add(key: string, time: number): void {
    this.times.getOrInsert(this.bucketOf(key, time), []).push(time);
  }

  /** Removes a call that matches, and says whether there was one. */
  take(key: string, time: number): boolean {
    if (this.times.size === 0) return false;
    return [-this.maxGapMs, 0, this.maxGapMs].some((offset) => {
      const times = this.times.get(this.bucketOf(key, time + offset)) ?? [];
      const at = times.findIndex((recorded) => Math.abs(recorded - time) < this.maxGapMs);
      if (at >= 0) times.splice(at, 1);
      return at >= 0;
    });
  }

  private bucketOf(key: string, time: number): number {
    return hash(`${key}@${Math.floor(time / this.maxGapMs)}`);
  }
}

/** Adds to the telemetry the calls that it lacks. An id alone cannot show that, since some providers reuse ids. */
export class Importer {
  added = 0;
  /** By group: the times of the hooks' calls, and the logged calls that may be the same. */
  private readonly recorded = new Map<number, number[]>();
  private readonly undecided = new Map<number, Candidate[]>();
  /** By session and tool: calls recovered from text, which get their id only after they were recorded. */
  private readonly recovered = new CallsByTime(MAX_GAP_WITHOUT_ID_MS);
  /** By tool and id: the proxy's ordinary calls. */
  private readonly proxied = new CallsByTime(MAX_GAP_WITH_ID_MS);
  /** By tool: the proxy's calls that were sent as text. */
  private readonly proxiedText = new CallsByTime(MAX_GAP_WITHOUT_ID_MS);
  /** How many calls were imported, by group, and by group and time. */
  private readonly imported = new Map<number, number>();
  /** By group and time: how many calls this run has seen in any one log, and in the log that it is reading. */
  private readonly considered = new Map<number, number>();
  private readonly inThisLog = new Map<number, number>();
  private readonly waiting: TelemetryRecord[] = [];

  static async open(): Promise<Importer> {
    const [importer, joiner] = [new Importer(), new LineJoiner()];
    await new TelemetryReader().read(({ record, time }, isImported) => {
      if ("event" in record) return;
      const group = groupOf(record);
      if (isImported) {
        for (const key of [group, hash(`${group}@${time}`)]) countUp(importer.imported, key);
        return;
      }
      const isNewCall = joiner.add(factsOf(record), time, idOf(record, sessionKey(record)));
      if (isNewCall) importer.addRecorded(record, time, group);
    });
    return importer;
  }

  private addRecorded(record: TelemetryRecord, time: number, group: number): void {
    const isRecovered = record.leak && record.action === "rewritten";
    if (isFromProxy(record)) {
      if (record.leak) this.proxiedText.add(isRecovered ? record.tool : STAYED_TEXT, time);
      else this.proxied.add(toolAndId(record), time);
    } else if (isRecovered) this.recovered.add(sessionAndTool(record), time);
    else this.recorded.getOrInsert(group, []).push(time);
  }

  startLog(): void {
    this.inThisLog.clear();
  }

  consider(candidate: Candidate): void {
    const group = groupOf(candidate.record);
    const moment = candidate.isTimed ? hash(`${group}@${candidate.time}`) : group;
    // An earlier import may have had this call, and so may a copy of this log.
    const count = countUp(this.inThisLog, moment);
    if (count <= (this.considered.get(moment) ?? this.imported.get(moment) ?? 0)) return;
    this.considered.set(moment, count);
    if (this.recorded.has(group)) this.undecided.getOrInsert(group, []).push(candidate);
    else this.add(candidate, group);
  }

  finish(): void {
    for (const [group, candidates] of this.undecided)
      for (const candidate of unrecorded(candidates, this.recorded.get(group) ?? [])) this.add(candidate, group);
    this.flush();
  }

  private add({ record, time, isWanted }: Candidate, group: number): void {
    const isRecorded =
      this.proxied.take(toolAndId(record), time) ||
      this.recovered.take(sessionAndTool(record), time) ||
      this.proxiedText.take(record.leak ? STAYED_TEXT : record.tool, time);
    if (isRecorded || !isWanted) return;
    // Calls with one id are numbered, so that `stats` keeps them apart.
    const number = countUp(this.imported, group) + (this.recorded.get(group)?.length ?? 0);
    this.waiting.push(number === 1 ? record : { ...record, callId: `${record.callId}#${number}` });
    if (this.waiting.length >= RECORDS_PER_WRITE) this.flush();
  }

  private flush(): void {
    if (this.waiting.length === 0) return;
    try {
      appendRecords(this.waiting, "imported");
    } catch (error) {
      throw new Error(`--import: cannot write to ${statePath("telemetry")}: ${causeOf(error)}`);
    }
    this.added += this.waiting.splice(0).length;
  }
}
