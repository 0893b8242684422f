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

/** The events for the `claude` on the PATH, or for a current one if there is none. */
export function installedEvents(): HookEvents {
  const program = Bun.which("claude");
  let version: string | undefined;
  try {
    const printed = program && Bun.spawnSync([program, "--version"], { timeout: VERSION_TIMEOUT_MILLISECONDS }).stdout;
    version = /^\d+\.\d+\.\d+/.exec(String(printed))?.[0];
  } catch {
    // One that does not start reads no settings.
  }
  return version && Bun.semver.order(version, FIRST_TOLERANT_VERSION) < 0
    ? { ...eventsWith("PostToolUse"), oldVersion: version }
    : CURRENT_EVENTS;
}
