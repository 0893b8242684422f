// The two errors that end a check early, `Refusal` and `Uncheckable`, and the limits on size and time.
import type { Finding, ProblemKind } from "./types.ts";

/** Thrown for a fault that has no safe repair. The call is then `rejected`, with these findings. */
export class Refusal extends Error {
  constructor(readonly findings: Finding[]) {
    super(findings[0]?.detail);
  }
}

/** Refuses the arguments as a whole. `detail` is for the model. */
export function refuse(kind: ProblemKind, detail: string): never {
  throw new Refusal([{ kind, path: "", detail }]);
}

export const CUT_OFF = "the text is cut off before its end";

export function refuseDuplicate(key: string): never {
  refuse("syntax", `the key ${JSON.stringify(key.slice(0, 60))} appears twice. Send it once`);
}

/** Gives `undefined` in place of a refusal, for a rule that leaves a value alone if it cannot read it. */
export function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Thrown when a call is past one of the limits below, or its schema cannot be used. The call is then `unchecked`. */
export class Uncheckable extends Error {}

export const MAX_PAYLOAD_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
/** jsonrepair copies its output at every repair, so its cost is quadratic in the number of tokens. */
export const MAX_SYNTAX_TOKENS = 50_000;
/** A value takes hundreds of bytes in a tree. The clock alone would let a fast machine fill gigabytes. */
export const MAX_TREE_VALUES = 500_000;
/** Compiling takes about 20 KB of memory for each subschema, and cannot be interrupted. */
export const MAX_SUBSCHEMAS = 10_000;
/** For one call. It is what bounds the search for a repair in recursive unions. */
const MAX_MILLISECONDS = 2000;
const TICKS_PER_CLOCK_READ = 1024;

let deadline = Number.POSITIVE_INFINITY;
let ticks = 0;
let treeValues = 0;

/**
 * Runs `check` with a fresh deadline and count. The engine is synchronous, so these can be module state. The deadline
 * ends with the check, or it would stop any later use of the parser or of a schema's patterns.
 */
export function withinLimits<T>(check: () => T): T {
  const outer = { deadline, treeValues };
  [deadline, treeValues] = [Date.now() + MAX_MILLISECONDS, 0];
  try {
    return check();
  } finally {
    ({ deadline, treeValues } = outer);
  }
}

export function checkClock(): void {
  if (Date.now() > deadline) throw new Uncheckable(`checking took more than ${MAX_MILLISECONDS} ms`);
}

/** A cheap `checkClock` for inner loops, which reads the clock only now and then. */
export function tick(): void {
  if (++ticks % TICKS_PER_CLOCK_READ === 0) checkClock();
}

export function countTreeValue(): void {
  if (++treeValues > MAX_TREE_VALUES) throw new Uncheckable(`a repair would read more than ${MAX_TREE_VALUES} values`);
}

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new Uncheckable(`the arguments nest deeper than ${MAX_DEPTH} levels`);
}
