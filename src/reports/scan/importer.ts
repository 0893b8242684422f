import { statePath } from "../../config/environment.ts";
import { appendRecords } from "../../telemetry/append.ts";
import { type TelemetryLine, TelemetryReader } from "../../telemetry/read.ts";
import type { TelemetryRecord } from "../../telemetry/record.ts";
import { causeOf } from "../../util/read.ts";
import { sessionKey, threadKey } from "../call.ts";
import { CallTable } from "../call-table.ts";
import type { JoinedLines } from "../same-call.ts";

const BATCH = 1000;
/** A call recovered from text gets its id after it was recorded, so only its time tells which logged call it is. */
const RECOVERY_MS = 60_000;

export interface Offer {
  record: TelemetryRecord;
  time: number;
  /** False if the log gives no time, so that `time` may differ in the next import. */
  isTimed: boolean;
  /** It passes the filters. The others still show which calls the hooks recorded. */
  isWanted: boolean;
}

const hash = (text: string): number => Number(Bun.hash(text));

/** The same for calls with one id, and for a session's calls that stayed text. */
function groupOf(record: TelemetryRecord): number {
  const id = record.callId?.replace(/#\d+$/, "");
  return hash(record.leak ? sessionKey(record) : `${threadKey(record)}\0${id}`);
}

function countUp(counts: Map<number, number>, key: number): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}

/** What is left of `offers` when each recorded call has taken the one nearest to it in time. */
function unrecorded(offers: Offer[], recorded: readonly JoinedLines[]): Offer[] {
  const spare = offers.length - recorded.length;
  const left: Offer[] = [];
  let at = 0;
  offers.sort((a, b) => a.time - b.time);
  for (const { time } of recorded) {
    const distance = (index: number): number => Math.abs((offers[index] as Offer).time - time);
    while (left.length < spare && distance(at + 1) < distance(at)) left.push(offers[at++] as Offer);
    at++;
  }
  return [...left, ...offers.slice(at)];
}

/** Adds to the telemetry the calls that it lacks. An id alone does not tell, since some providers reuse theirs. */
export class Importer {
  added = 0;
  /** The hooks' calls, and the logged calls that may be the same, by group. */
  private readonly recorded = new Map<number, JoinedLines[]>();
  private readonly undecided = new Map<number, Offer[]>();
  /** The hooks' calls that were recovered from text, by thread. */
  private readonly recovered = new Map<string, JoinedLines[]>();
  /** How many calls were imported, by group, and by group and time. */
  private readonly imported = new Map<number, number>();
  private readonly offered = new Map<number, number>();
  private readonly inThisLog = new Map<number, number>();
  private readonly waiting: TelemetryRecord[] = [];

  static async open(): Promise<Importer> {
    const [importer, table] = [new Importer(), new CallTable()];
    const onCall = (line: TelemetryLine): void => {
      const group = groupOf(line.record);
      if (line.isImported) {
        for (const key of [group, hash(`${group}@${line.time}`)]) countUp(importer.imported, key);
        return;
      }
      const call = table.add(line);
      if (call.lines > 1) return;
      if (call.traits.leak && call.action === "rewritten")
        importer.recovered.getOrInsert(threadKey(line.record), []).push(call);
      else importer.recorded.getOrInsert(group, []).push(call);
    };
    await new TelemetryReader().read({ onCall });
    return importer;
  }

  startLog(): void {
    this.inThisLog.clear();
  }

  offer(offer: Offer): void {
    const group = groupOf(offer.record);
    const moment = offer.isTimed ? hash(`${group}@${offer.time}`) : group;
    // An earlier import may have had this call, and so may a copy of this log.
    const count = countUp(this.inThisLog, moment);
    if (count <= (this.offered.get(moment) ?? this.imported.get(moment) ?? 0)) return;
    this.offered.set(moment, count);
    if (this.recorded.has(group)) this.undecided.getOrInsert(group, []).push(offer);
    else this.add(offer, group);
  }

  finish(): void {
    for (const [group, offers] of this.undecided)
      for (const offer of unrecorded(offers, this.recorded.get(group) ?? [])) this.add(offer, group);
    this.flush();
  }

  private add({ record, time, isWanted }: Offer, group: number): void {
    const recovered = this.recovered.get(threadKey(record)) ?? [];
    const same = recovered.findIndex((call) => Math.abs(call.time - time) < RECOVERY_MS);
    if (same >= 0) recovered.splice(same, 1);
    if (same >= 0 || !isWanted) return;
    const use = countUp(this.imported, group) + (this.recorded.get(group)?.length ?? 0);
    if (this.waiting.push(use === 1 ? record : { ...record, callId: `${record.callId}#${use}` }) >= BATCH) this.flush();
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
