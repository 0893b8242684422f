import { checkClock, Declined } from "../limits.ts";
import { testInWorker } from "./pattern-worker.ts";

/** Backtracking steps that take a few milliseconds. */
const INLINE_STEPS = 20_000_000;
/** A compiled binary's regex engine gives up on a long search for a backreference, and reports no match. */
const SURE_STEPS = 10_000;
const BACKREFERENCE = /\\[1-9k]/;
/** Python and PCRE syntax that JavaScript would silently read as plain letters. */
const FOREIGN_SYNTAX = /\\[AZzhHpPQEGKR]|\[\[:/;

function compile(source: string): RegExp | undefined {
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

/** A schema's `pattern`, which declines the call instead of hanging on it. */
export function boundedPattern(source: string): { test(text: string): boolean; toString(): string } {
  let pattern: RegExp | undefined;
  return {
    test(text: string): boolean {
      pattern ??= compile(source);
      if (!pattern) throw new Declined("the schema has a pattern that JavaScript cannot read");
      checkClock();
      const steps = worstCaseSteps(source, text.length);
      const matches = steps <= INLINE_STEPS ? pattern.test(text) : testInWorker(pattern, text);
      if (!matches && steps > SURE_STEPS && BACKREFERENCE.test(source))
        throw new Declined("a pattern in the schema is too slow");
      return matches;
    },
    // Ajv tells patterns apart by this.
    toString: (): string => source,
  };
}
