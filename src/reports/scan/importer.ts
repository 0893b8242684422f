// `scan --import`. It is how figures arrive from DSH's bridges, whose sandbox keeps the hook from writing telemetry.
import { statePath } from "../../state/config/environment.ts";
import { TelemetryReader } from "../../state/telemetry/read.ts";
import type { TelemetryRecord } from "../../state/telemetry/record.ts";
import { appendRecords } from "../../state/telemetry/recorder.ts";
import { causeOf } from "../../util/files.ts";
import { factsOf, sessionKey } from "../call.ts";
import { idOf, LineJoiner } from "../join-lines.ts";

const RECORDS_PER_WRITE = 1000;
/** A call recovered from text gets its id after it was recorded, so only its time tells which logged call it is. */
const RECOVERY_MS = 60_000;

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
const hash = (text: string): number => Number(Bun.hash(text));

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

/** Adds to the telemetry the calls that it lacks. An id alone cannot show that, since some providers reuse ids. */
export class Importer {
  added = 0;
  /** By group: the times of the hooks' calls, and the logged calls that may be the same. */
  private readonly recorded = new Map<number, number[]>();
  private readonly undecided = new Map<number, Candidate[]>();
  /** By session and tool: the times of the hooks' calls that were recovered from text. */
  private readonly recovered = new Map<string, number[]>();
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
      if (!joiner.add(factsOf(record), time, idOf(record, sessionKey(record)))) return;
      if (record.leak && record.action === "rewritten")
        importer.recovered.getOrInsert(sessionAndTool(record), []).push(time);
      else importer.recorded.getOrInsert(group, []).push(time);
    });
    return importer;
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
    const recovered = this.recovered.get(sessionAndTool(record)) ?? [];
    const same = recovered.findIndex((recoveredAt) => Math.abs(recoveredAt - time) < RECOVERY_MS);
    if (same >= 0) recovered.splice(same, 1);
    if (same >= 0 || !isWanted) return;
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
