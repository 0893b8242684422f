import type { Settings } from "../config/settings.ts";
import type { JsonSchema } from "../engine/types.ts";

/** What an entry point knows of the turn that a call or reply comes from. */
export interface Turn {
  settings: Settings;
  agent?: string | undefined;
  /** As the host names them. The session's log fills in what is missing. */
  provider?: string | undefined;
  model?: string | undefined;
  modelIfUnlogged?: string | undefined;
  /** Every tool on offer. Without this list no name is changed or refused. */
  tools?: readonly { name: string; schema?: unknown }[] | undefined;
  servers?: readonly string[] | undefined;
  /** For a "did you mean". `"logged"` stands for those that the session's logs name. */
  knownTools?: readonly string[] | "logged" | undefined;
  /** The called tool's, where `tools` is not given. */
  schema?: JsonSchema | undefined;
  /** The host's logs of this session, the most specific first. */
  logPaths?: readonly string[] | undefined;
  /** In place of `logPaths`, for a caller that reads the log itself. */
  loggedSchema?: ((tool: string) => JsonSchema | undefined) | undefined;
  /** The host has validated the call itself, so only checks that need no schema are left. */
  skipSchema?: boolean | undefined;
}
