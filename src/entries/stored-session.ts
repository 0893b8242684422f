// A session with this machine's state folder, logs, files and telemetry, as `check`, `repair` and the proxy run it.
import { Session } from "../session/session.ts";
import type { History, HostTools, Ports } from "../session/turn.ts";
import { type Files, LOCAL_FILES } from "../state/files.ts";
import { FolderStore } from "../state/folder-store.ts";
import { type Catalog, SchemaLookup } from "../state/schemas/lookup.ts";
import { MemoryStore, type Store } from "../state/store.ts";
import { Recorder, type WriteTelemetry } from "../state/telemetry/recorder.ts";
import { fingerprint } from "../util/files.ts";
import { printErrorLine } from "../util/terminal.ts";
import { unlessThrown } from "../util/values.ts";

/** A host, with what the entries need to know of it beyond its tools. */
export interface SessionHost extends HostTools {
  /** Finds a session's logs for a plugin, which is not told where they are. */
  findLogs?(session: string, agent: string | undefined): Promise<string[]>;
  /** The user messages and tool results in those logs, for an entry that cannot see the conversation itself. */
  historyIn?(logPaths: readonly string[]): Promise<string[]>;
  /** The system prompt in those logs, for a host that shows it to no entry. */
  instructionsIn?(logPaths: readonly string[]): Promise<string[]>;
  /** Later major versions whose tools differ. Their plugin names its host `NAME@MAJOR`. */
  majors?: Readonly<Record<string, HostTools>>;
}

export interface SessionOptions extends Pick<Ports, "validatorsFor"> {
  host: SessionHost | undefined;
  /** Named by `--schemas`. */
  schemaFolder?: string | undefined;
  /** Used in place of the session's folder, where no other process will know the session's id. */
  store?: Store;
  /** All of this machine's by default, and none for `null`. */
  files?: Files | null;
  /** Used in place of appending to the telemetry files. */
  writeTelemetry?: WriteTelemetry | undefined;
}

/** Without an `id` it keeps no state on disk. */
export class StoredSession extends Session {
  readonly recorder: Recorder;
  readonly lookup: SchemaLookup;
  private readonly host: SessionHost | undefined;
  protected readonly folder: FolderStore | undefined;

  constructor(options: SessionOptions, id?: string) {
    const { host, schemaFolder, validatorsFor, files = LOCAL_FILES } = options;
    const folder = id === undefined || options.store ? undefined : new FolderStore(id);
    const store = options.store ?? folder ?? new MemoryStore(fingerprint);
    const recorder = new Recorder(host?.name ?? "", id, options.writeTelemetry);
    super({ host, validatorsFor, store, recorder, files: files ?? undefined });
    this.recorder = recorder;
    this.lookup = new SchemaLookup(host, schemaFolder, folder);
    this.host = host;
    this.folder = folder;
  }

  /** For a turn that has no logs: finds schemas in the folders and the bundled table. */
  readonly lookUpStored = (): Promise<Catalog> => this.lookup.read([]);

  /** What the host's logs show of the conversation. The `messages` that an entry has seen itself are not read again. */
  async historyIn(logPaths: readonly string[], messages?: readonly string[]): Promise<History> {
    const { host } = this;
    return {
      messages: messages ?? (await host?.historyIn?.(logPaths)) ?? [],
      instructions: (await host?.instructionsIn?.(logPaths)) ?? [],
    };
  }

  /** Writes the records, and the schemas that were found in the logs. We can work without either, so this never throws. */
  async save(): Promise<void> {
    this.recorder.flush();
    for (const line of this.recorder.debugLines.splice(0)) await printErrorLine(line);
    unlessThrown(() => this.lookup.save());
  }
}
