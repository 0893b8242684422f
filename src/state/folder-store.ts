import { accessSync, constants, existsSync, rmSync } from "node:fs";
import { claim, fingerprint, readState, removeOlderThan, saveState } from "../util/files.ts";
import { dig, tryParse, unlessThrown } from "../util/values.ts";
import { statePath } from "./config/environment.ts";
import { MemoryStore, type Store } from "./store.ts";
import { expireKeptArguments } from "./telemetry/recorder.ts";

const FORMAT = 1;
const KEPT_DAYS = { sessions: 14, validators: 60 };

/**
 * A store that all processes of one session share: a folder with a small file for each key. It grows with each different
 * faulty call and each file that is read, until it expires.
 */
export class FolderStore implements Store {
  readonly path: string;
  readonly digest = fingerprint;
  /** Takes over on a disk that cannot be written. `null` if it can, and `undefined` until the first write shows which. */
  private fallback: MemoryStore | null | undefined;

  constructor(session: string) {
    this.path = statePath("sessions", fingerprint(session));
  }

  read<Value>(key: string): Value | undefined {
    if (this.fallback) return this.fallback.read(key);
    const path = this.pathOf(key);
    // Most keys are absent, and asking is quicker than a read that fails.
    const stored = existsSync(path) ? tryParse(readState(path) ?? "") : undefined;
    return dig(stored, "version") === FORMAT ? (dig(stored, "value") as Value) : undefined;
  }

  write(key: string, value: object | undefined): void {
    if (this.open()) this.fallback?.write(key, value);
    else if (value) saveState(this.pathOf(key), JSON.stringify({ version: FORMAT, value }));
    else unlessThrown(() => rmSync(this.pathOf(key)));
  }

  claim(key: string): boolean {
    return this.open()?.claim(key) ?? claim(this.pathOf(key));
  }

  isWritable(): boolean {
    return this.open() === null;
  }

  /** Creates the folder, and returns the fallback if it cannot be written. A new session also deletes expired state. */
  private open(): MemoryStore | null {
    if (this.fallback !== undefined) return this.fallback;
    const isFirst = claim(`${this.path}/tidied`);
    const isWritable = existsSync(this.path) && unlessThrown(() => accessSync(this.path, constants.W_OK) ?? true);
    this.fallback = isWritable ? null : new MemoryStore(fingerprint);
    if (isFirst && isWritable) {
      for (const [folder, days] of Object.entries(KEPT_DAYS)) removeOlderThan(statePath(folder), days);
      expireKeptArguments();
    }
    return this.fallback;
  }

  private pathOf(key: string): string {
    return `${this.path}/${fingerprint(key)}`;
  }
}
