import { unlessThrown } from "../../util/values.ts";

export interface HookEvents {
  /** Without these, calls go unchecked or unrecorded. */
  essential: readonly string[];
  all: readonly string[];
  /** Set for a version that skips a whole settings file, permission rules too, over one event that it does not know. */
  oldVersion?: string;
}

const VERSION_TIMEOUT_MILLISECONDS = 10_000;
const FIRST_TOLERANT_VERSION = "2.1.101";

function eventsWith(afterCall: string, ...more: string[]): HookEvents {
  const essential = ["PreToolUse", afterCall];
  return { essential, all: [...essential, ...more, "Stop", "SubagentStop"] };
}

export const CURRENT_EVENTS = eventsWith("PostToolBatch", "PostToolUseFailure");

/** The version of the `claude` on the PATH. One that does not start reads no settings. */
export function installedVersion(): string | undefined {
  const program = Bun.which("claude");
  const printed =
    program &&
    unlessThrown(() => Bun.spawnSync([program, "--version"], { timeout: VERSION_TIMEOUT_MILLISECONDS }).stdout);
  return /^\d+\.\d+\.\d+/.exec(String(printed))?.[0];
}

/** The events for a version, or for a current one if it is not known. */
export function eventsFor(version: string | undefined): HookEvents {
  return version && Bun.semver.order(version, FIRST_TOLERANT_VERSION) < 0
    ? { ...eventsWith("PostToolUse"), oldVersion: version }
    : CURRENT_EVENTS;
}
