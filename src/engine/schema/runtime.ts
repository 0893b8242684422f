// What Ajv's generated code needs to run, so that cached validators work without Ajv's compiler. Above all that is a
// schema's regular expressions, which get a time limit here, since some take exponential time.
import type { Worker } from "node:worker_threads";
import equal from "ajv/dist/runtime/equal.js";
import ucs2length from "ajv/dist/runtime/ucs2length.js";
import { canonicalText } from "../../util/values.ts";
import { checkClock, tick, Uncheckable } from "../errors.ts";
import { isExactNumber } from "../json/parse.ts";
import type { Validate } from "../tools.ts";

function holdsRoundedNumber(value: unknown): boolean {
  if (typeof value === "number") return !isExactNumber(value);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRoundedNumber);
}

/** Replaces Ajv's `uniqueItems`, which takes quadratic time and treats 64-bit IDs that round to one number as equal. */
function allDistinct(items: unknown[]): boolean {
  const comparable = items.filter((item) => !holdsRoundedNumber(item));
  return new Set(comparable.map(canonicalText)).size === comparable.length;
}

/** What generated validators call, as `self.guard`. */
export const guard = { tick, pattern: boundedPattern, allDistinct };

/** Node and bundlers disagree on where a CommonJS module's default export is. */
export function defaultOf<T>(module: T | { default: T }): T {
  return (module as { default?: T }).default ?? (module as T);
}

const AJV_HELPERS: Readonly<Record<string, unknown>> = {
  "ajv/dist/runtime/equal": { default: defaultOf(equal) },
  "ajv/dist/runtime/ucs2length": { default: defaultOf(ucs2length) },
};

/** Loads a validator from its source code. */
export function reviveValidator(source: string): Validate {
  const module: { exports?: Validate } = {};
  new Function("module", "require", "self", source)(module, (name: string) => AJV_HELPERS[name], { guard });
  if (typeof module.exports !== "function") throw new Error("not a validator");
  return module.exports;
}

const START_MILLISECONDS = 1500;
/** Shorter than the time after which JavaScriptCore gives up on a match and wrongly reports that there is none. */
const MATCH_MILLISECONDS = 100;
const [QUEUED, RUNNING, MATCHED, UNMATCHED] = [0, 1, 2, 3];

const WORKER_SOURCE = `
process.getBuiltinModule("node:worker_threads").parentPort.on("message", ({ source, flags, text, state }) => {
  const report = (value) => { Atomics.store(state, 0, value); Atomics.notify(state, 0); };
  report(${RUNNING});
  report(new RegExp(source, flags).test(text) ? ${MATCHED} : ${UNMATCHED});
});`;

let worker: Worker | undefined;
/** An abandoned match may keep its thread busy, so a pattern that was slow once gets no second thread. */
const slowPatterns = new Set<string>();

/** A running match cannot be interrupted, so one that may be slow runs on a thread that we can abandon. */
function testInWorker({ source, flags }: RegExp, text: string): boolean {
  if (!slowPatterns.has(source)) {
    if (!worker) {
      worker = new (process.getBuiltinModule("node:worker_threads").Worker)(WORKER_SOURCE, { eval: true });
      worker.on("error", () => {}).unref();
    }
    const state = new Int32Array(new SharedArrayBuffer(4));
    worker.postMessage({ source, flags, text, state });
    Atomics.wait(state, 0, QUEUED, START_MILLISECONDS);
    Atomics.wait(state, 0, RUNNING, MATCH_MILLISECONDS);
    const result = Atomics.load(state, 0);
    if (result === MATCHED || result === UNMATCHED) return result === MATCHED;
    slowPatterns.add(source);
    void worker.terminate();
    worker = undefined;
  }
  throw new Uncheckable("a pattern in the schema is too slow");
}

/** Up to this many backtracking steps take a few milliseconds, and so run on the main thread. */
const INLINE_STEPS = 20_000_000;
/** Past this many steps, a compiled binary's regex engine may give up on a backreference and report no match. */
const RELIABLE_STEPS = 10_000;
const BACKREFERENCE = /\\[1-9k]/;
/** Python and PCRE syntax that JavaScript would silently read as plain letters. */
const FOREIGN_SYNTAX = /\\[AZzhHpPQEGKR]|\[\[:/;

function compilePattern(source: string): RegExp | undefined {
  for (const flags of FOREIGN_SYNTAX.test(source) ? ["u"] : ["u", ""]) {
    try {
      return new RegExp(source, flags);
    } catch {
      // Escapes such as `\-` are common in schemas, and only legal without the flag.
    }
  }
  return undefined;
}

/** An upper bound on the steps that a backtracking matcher takes over `length` characters. */
function worstCaseSteps(source: string, length: number): number {
  const shape = source
    .replace(/\\[\s\S]/g, "x")
    .replace(/\[[^\]]*\]/g, "x")
    .replace(/\(\?/g, "(");
  const loops = (shape.match(/[*+]|\{\d*,/g)?.length ?? 0) + (/^\^[^|]*$/.test(shape) ? 0 : 1);
  const choices = 2 ** (shape.match(/[?|]/g)?.length ?? 0);
  if (/\)[*+{]/.test(shape)) return (choices + loops) ** (length + 1);
  let steps = choices;
  for (let loop = 1; loop <= loops; loop++) steps *= (length + loop) / loop;
  return steps;
}

/** Compiles a schema's `pattern`. Its `test` throws `Uncheckable` where a `RegExp` would hang. */
export function boundedPattern(source: string): { test(text: string): boolean; toString(): string } {
  let pattern: RegExp | undefined;
  return {
    test(text: string): boolean {
      pattern ??= compilePattern(source);
      if (!pattern) throw new Uncheckable("the schema has a pattern that JavaScript cannot read");
      checkClock();
      const steps = worstCaseSteps(source, text.length);
      const matches = steps <= INLINE_STEPS ? pattern.test(text) : testInWorker(pattern, text);
      if (!matches && steps > RELIABLE_STEPS && BACKREFERENCE.test(source))
        throw new Uncheckable("a pattern in the schema is too slow");
      return matches;
    },
    // Ajv tells patterns apart by this.
    toString: (): string => source,
  };
}
