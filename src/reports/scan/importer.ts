import { statePath } from "../../config/home.ts";
import { appendRecords, telemetryFiles } from "../../telemetry/append.ts";
import { readTelemetry } from "../../telemetry/read.ts";
import type { TelemetryRecord } from "../../telemetry/record.ts";
import { callHash, threadHash } from "../call.ts";
import { KeyIndex } from "../key-index.ts";

const BATCH = 1000;

const hashOf = (record: TelemetryRecord): bigint => callHash(threadHash(record), record.callId ?? "");

/** Adds to the telemetry the calls that it lacks. */
export class Importer {
  added = 0;
  private readonly fromHooks = new KeyIndex();
  private readonly imported = new KeyIndex();
  private readonly waiting: TelemetryRecord[] = [];

  static async open(): Promise<Importer> {
    const importer = new Importer();
    for (const path of telemetryFiles()) {
      const known = path.startsWith(statePath("telemetry", "imported")) ? importer.imported : importer.fromHooks;
      await readTelemetry([path], (record) => known.add(hashOf(record)));
    }
    return importer;
  }

  /** `use` counts from 1 how often the log has had this id: some providers give every call the same one. */
  offer(record: TelemetryRecord, use: number): void {
    // Hooks do not tell such calls apart, so their lines stand for every use.
    if (this.fromHooks.has(hashOf(record))) return;
    const distinct = use === 1 ? record : { ...record, callId: `${record.callId}#${use}` };
    const fresh = this.imported.size;
    if (this.imported.add(hashOf(distinct)) !== fresh) return;
    if (this.waiting.push(distinct) >= BATCH) this.flush();
  }

  flush(): void {
    if (this.waiting.length === 0) return;
    try {
      appendRecords(this.waiting, "imported");
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      throw new Error(`--import: cannot write to ${statePath("telemetry")}: ${code ?? message}`);
    }
    this.added += this.waiting.splice(0).length;
  }
}
