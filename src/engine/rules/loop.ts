// Detects that an agent keeps making the same calls and getting the same results. A loop only ever gets a note, and is
// never blocked, since polling looks the same.

const LONGEST_CYCLE = 8;
const REPEATS_BEFORE_NOTE = 3;
/** More than a cycle, so that a call also counts as a repeat when others came between. */
const KEPT_CALLS = 32;

/** Codex's wall time and chunk id, and the durations that test runners and shells print. */
const TIME_OR_CHUNK =
  /^(?:Wall time|Chunk ID):.*$|\b(?:in|took|time|duration|elapsed)\W{1,4}\d[\d.]{0,20} ?(?:ms|s|secs?|seconds)\b|"(?:(?:duration|elapsed|wall_time)\w{0,16}|chunk_id)": ?[\w."]{1,40}/gim;

/** A result without the times and ids that change on every run. */
export function withoutTimings(text: string): string {
  return text.replace(TIME_OR_CHUNK, "");
}

/** The hashes of a call and of its result. */
export type CallAndResult = readonly [call: string, result: string];

export interface RecentCalls {
  /** The latest first. */
  recent: CallAndResult[];
  /** At index `n - 1`, how many calls in a row have equalled the call `n` before them. */
  runs: number[];
}

export interface Loop {
  length: number;
  repeats: number;
}

export function withCall({ recent, runs }: RecentCalls, call: CallAndResult): RecentCalls {
  return {
    recent: [call, ...recent].slice(0, KEPT_CALLS),
    runs: recent.slice(0, LONGEST_CYCLE).map((past, at) => (past.join() === call.join() ? (runs[at] ?? 0) + 1 : 0)),
  };
}

/** The loop that the latest call completes, if this is its third repeat, or its sixth, twelfth and so on. */
export function loopIn({ runs }: RecentCalls): Loop | undefined {
  // Take the shortest cycle, since one repeated call also makes a cycle of two.
  const length = runs.findIndex((run, at) => run >= (REPEATS_BEFORE_NOTE - 1) * (at + 1)) + 1;
  const repeats = length && (runs[length - 1] as number) / length + 1;
  return Number.isInteger(Math.log2(repeats / REPEATS_BEFORE_NOTE)) ? { length, repeats } : undefined;
}
