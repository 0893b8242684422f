import { statePath } from "../config/home.ts";
import type { Repair } from "../engine/types.ts";
import type { TelemetryRecord } from "../telemetry/record.ts";
import { bytesIn, fingerprint, readState } from "../util/read.ts";
import { dig, tryParse } from "../util/values.ts";
import { sessionFolder } from "./session-folder.ts";

/** What an earlier event knew about a faulty call. */
export interface RememberedCall {
  record: TelemetryRecord;
  /** Text that the model has not been given yet. */
  unsaid?: string | undefined;
}

const CALL_FORMAT = 1;
const KEPT_DAYS = { sessions: 14, validators: 60 };

const files = (): Promise<typeof import("../util/files.ts")> => import("../util/files.ts");

/** What the separate runs of one session tell each other. Without a session, or a writable disk, it forgets. */
export class SessionMemory {
  readonly folder: string | undefined;

  constructor(session: string | undefined) {
    this.folder = session === undefined ? undefined : sessionFolder(session);
  }

  async recall(tool: string, callId: string | undefined): Promise<RememberedCall | undefined> {
    const path = this.callPath(tool, callId);
    if (!path || bytesIn(path) === 0) return undefined;
    const stored = tryParse((await readState(path)) ?? "");
    const isWhole = dig(stored, "version") === CALL_FORMAT && typeof dig(stored, "record", "action") === "string";
    return isWhole ? (stored as RememberedCall) : undefined;
  }

  async remember(tool: string, callId: string | undefined, call: RememberedCall): Promise<void> {
    const path = this.callPath(tool, callId);
    if (path) (await files()).saveState(path, JSON.stringify({ version: CALL_FORMAT, ...call }));
  }

  /** The first repair by each rule that the model has not had a note on in this session. */
  async unnoted(repairs: readonly Repair[]): Promise<Repair[]> {
    const firsts = repairs.filter(({ rule }, index) => repairs.findIndex((repair) => repair.rule === rule) === index);
    if (!this.folder) return firsts;
    const { claim } = await files();
    return firsts.filter(({ rule }) => claim(`${this.folder}/noted-${rule}`));
  }

  /** Counts this try, and tells whether the same call has been tried `times` before. */
  async triedBefore(call: string, times: number): Promise<boolean> {
    if (!this.folder) return false;
    const { claim } = await files();
    for (let count = 1; count <= times; count++)
      if (claim(`${this.folder}/try-${fingerprint(call)}-${count}`)) return false;
    return true;
  }

  /** Clears out the state of sessions long past, once in each session that writes any. */
  async tidyOnce(): Promise<void> {
    const { claim, removeOlderThan } = await files();
    if (!this.folder || !claim(`${this.folder}/tidied`) || !(await Bun.file(`${this.folder}/tidied`).exists())) return;
    for (const [folder, days] of Object.entries(KEPT_DAYS)) removeOlderThan(statePath(folder), days);
  }

  private callPath(tool: string, callId: string | undefined): string | undefined {
    return this.folder && callId && `${this.folder}/call-${fingerprint(`${tool}\n${callId}`)}`;
  }
}
