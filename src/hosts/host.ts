import type { HookDialect } from "../entries/hook/payload.ts";
import type { ProxiedHost } from "../entries/proxy/proxied-host.ts";
import type { SessionHost } from "../entries/stored-session.ts";
import type { HostProgram, Wiring } from "../install/wiring.ts";
import type { LogFormat } from "../reports/scan/log-format.ts";

/** All that tool-repair knows of a host. Larger parts that a hook does not need are loaded on demand. */
export interface Host extends SessionHost {
  /** The kinds of payload that it sends to `check`. */
  hooks?: () => readonly HookDialect[];
  /** How `install` and `doctor` set it up and inspect it. Absent for a host that only the proxy reaches. */
  wiring?(): Promise<Wiring>;
  /** How `doctor` starts a host that has no wiring. */
  program?(): Promise<HostProgram>;
  /** How the proxy starts it, and reads its requests. */
  proxied?(): Promise<ProxiedHost>;
  /** How `scan` reads its session logs. */
  logFormat?(): Promise<LogFormat>;
  /** Where it keeps a history that `scan` cannot read, so that `scan` can say so. */
  historyFolder?(): string;
}
