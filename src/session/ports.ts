import type { Settings } from "../state/config/settings.ts";
import type { SessionEvent } from "../state/telemetry/event.ts";
import type { Sighting, TelemetryRecord } from "../state/telemetry/record.ts";
import type { CheckedCall, Origin, SchemaPorts } from "./checker.ts";
import type { Files } from "./files.ts";
import type { Store } from "./store.ts";

export interface Recorder {
  describe(checked: CheckedCall, how: Pick<Sighting, "action" | "stage" | "leak">, settings: Settings): TelemetryRecord;
  add(record: TelemetryRecord, settings: Settings): void;
  addEvent(event: SessionEvent, origin: Origin, settings: Settings): void;
  /** Told of each call that is checked while the `debug` setting is on. */
  debug?(checked: CheckedCall): void;
}

/** All that a session can reach. It does no I/O but through these, so the library can run it in memory. */
export interface Ports extends SchemaPorts {
  store: Store;
  files?: Files | undefined;
  recorder?: Recorder | undefined;
}
