// Sessions with this machine's state folder, logs, files and telemetry, as the binary runs them.
import type { Validators } from "../engine/schema/validators.ts";
import type { JsonSchema } from "../engine/types.ts";
import { SchemaLookup } from "../state/schemas/lookup.ts";
import { RecentMap } from "../util/recent-map.ts";
import { printErrorLine } from "../util/terminal.ts";
import { unlessThrown } from "../util/values.ts";
import { type Files, LOCAL_FILES } from "./files.ts";
import { FolderStore } from "./folder-store.ts";
import { TelemetryRecorder, type WriteTelemetry } from "./recorder.ts";
import { Session } from "./session.ts";
import { MemoryStore, type Store } from "./store.ts";
import type { HostTools } from "./turn.ts";

export interface SessionOptions {
  host?: HostTools | undefined;
  /** Named by `--schemas`. */
  schemaFolder?: string | undefined;
  /** `compileOnce` in a process that stays, and a `ValidatorCache` in one that ends after a payload. */
  validatorsFor(schema: JsonSchema): Validators;
  /** The process ends after one payload. */
  isOneEvent?: boolean;
  /** In place of its folder, where no other process will know its id. */
  store?: Store;
  /** All of this machine's by default, and none for `null`. */
  files?: Files | null;
  /** In place of appending to the telemetry files. */
  writeTelemetry?: WriteTelemetry | undefined;
}

const REMOVED = {};

/** Begins as another store, which it leaves as it is. */
export class LayeredStore extends MemoryStore {
  constructor(private readonly base: Store) {
    super();
  }

  override read<Value>(key: string): Value | undefined {
    const own = super.read<Value>(key);
    return own === REMOVED ? undefined : (own ?? this.base.read(key));
  }

  override write(key: string, value: object | undefined): void {
    super.write(key, value ?? REMOVED);
  }
}

/** Without an `id` it keeps no state on disk. */
export class StoredSession extends Session {
  readonly recorder: TelemetryRecorder;
  private readonly lookup: SchemaLookup;
  private readonly folder: FolderStore | undefined;

  constructor(options: SessionOptions, id?: string) {
    const { host, schemaFolder, validatorsFor, isOneEvent = false, store, files = LOCAL_FILES } = options;
    const folder = id === undefined || store ? undefined : new FolderStore(id, isOneEvent);
    const lookup = new SchemaLookup(host, schemaFolder, folder?.path);
    const recorder = new TelemetryRecorder(host?.name ?? "", id, options.writeTelemetry);
    super({
      host,
      validatorsFor,
      lookup,
      recorder,
      store: store ?? folder ?? new MemoryStore(),
      files: files ?? undefined,
    });
    [this.recorder, this.lookup, this.folder] = [recorder, lookup, folder];
  }

  /** Writes the records, and what the logs have taught. That state is only an aid, so this never throws. */
  async save(): Promise<void> {
    this.recorder.flush();
    for (const line of this.recorder.debugLines.splice(0)) await printErrorLine(line);
    unlessThrown(() => {
      if (this.lookup.hasLearned()) this.folder?.open();
      this.lookup.save();
    });
  }
}

const KEPT_SESSIONS = 200;

/** The sessions of a process that stays. One that was dropped for being idle is opened again when it comes back. */
export class Sessions {
  private readonly open = new RecentMap<string, StoredSession>(KEPT_SESSIONS);

  constructor(private readonly options: Omit<SessionOptions, "host">) {}

  get(host: HostTools | undefined, id: string | undefined): StoredSession {
    const key = JSON.stringify([host?.name, id]);
    const session = this.open.get(key) ?? new StoredSession({ ...this.options, host }, id);
    this.open.set(key, session);
    return session;
  }
}
