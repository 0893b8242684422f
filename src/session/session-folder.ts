import { existsSync, rmSync } from "node:fs";
import { statePath } from "../config/home.ts";
import { expireKeptArguments } from "../telemetry/kept-arguments.ts";
import { STAGES, type Stage, type TelemetryRecord } from "../telemetry/record.ts";
import { claim, removeOlderThan, saveState } from "../util/files.ts";
import { fingerprint, readState } from "../util/read.ts";
import { dig, tryParse } from "../util/values.ts";
import type { SeenCall } from "./checked-call.ts";
import { type Counted, HIGHEST_COUNT, type Memory } from "./memory.ts";

/** What an earlier stage knew about a faulty call. It holds no argument. */
export interface RememberedCall {
  record: TelemetryRecord;
  /** A note on its repair that the model has not been given yet. */
  unsaid?: string | undefined;
  /** Whether the note that depends on its result has been given. */
  isAnswered?: boolean;
}

const CALL_FORMAT = 1;
const KEPT_DAYS = { sessions: 14, validators: 60 };

function remove(path: string): void {
  try {
    if (existsSync(path)) rmSync(path);
  } catch {
    // Another hook got there first, or the disk is read-only.
  }
}

/** What the separate processes of one session tell each other. On a disk that cannot be written, it forgets. */
export class SessionFolder implements Memory {
  readonly path: string;

  constructor(session: string) {
    this.path = statePath("sessions", fingerprint(session));
  }

  isWritable(): boolean {
    claim(`${this.path}/writable`);
    return existsSync(`${this.path}/writable`);
  }

  count(what: Counted, subject: string): number {
    const first = this.countPaths(what, subject).findIndex(claim);
    return first < 0 ? HIGHEST_COUNT : first;
  }

  forget(what: Counted, subject: string): void {
    for (const path of this.countPaths(what, subject)) remove(path);
  }

  remember(call: SeenCall, known: RememberedCall): void {
    if (call.callId) saveState(this.callPath(call), JSON.stringify({ version: CALL_FORMAT, ...known }));
  }

  /** Takes out what is known of a call. Providers reuse ids, so what was noted at this stage or later is another's. */
  take(call: SeenCall, stage: Stage): RememberedCall | undefined {
    const path = this.callPath(call);
    if (!existsSync(path)) return undefined;
    const stored = tryParse(readState(path) ?? "");
    remove(path);
    const isWhole = dig(stored, "version") === CALL_FORMAT && typeof dig(stored, "record", "action") === "string";
    const isEarlier = STAGES.indexOf(dig(stored, "record", "stage") as Stage) < STAGES.indexOf(stage);
    return isWhole && isEarlier ? (stored as RememberedCall) : undefined;
  }

  /** Clears out the state of sessions long past, once in each session that writes any. */
  tidyOnce(): void {
    if (!claim(`${this.path}/tidied`) || !existsSync(`${this.path}/tidied`)) return;
    for (const [folder, days] of Object.entries(KEPT_DAYS)) removeOlderThan(statePath(folder), days);
    expireKeptArguments();
  }

  /** One file for each time, because creating a file is the one step that parallel hooks cannot both win. */
  private countPaths(what: Counted, subject: string): string[] {
    const name = `${this.path}/${what}-${fingerprint(subject)}`;
    return Array.from({ length: HIGHEST_COUNT }, (_, time) => `${name}-${time}`);
  }

  private callPath({ tool, callId }: SeenCall): string {
    return `${this.path}/call-${fingerprint(`${tool}\n${callId}`)}`;
  }
}
