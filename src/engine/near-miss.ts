import { distance } from "fastest-levenshtein";
import { wordsOf } from "./fields.ts";

const LONGEST_NAME = 128;

function gap(sent: string, known: string): number {
  const [a, b] = [sent.replaceAll(" ", ""), known.replaceAll(" ", "")];
  const rewrites = distance(a, b);
  if (rewrites <= Math.min(a.length, b.length) / 4) return rewrites;
  const swapped = rewrites === 2 && [...a].sort().join("") === [...b].sort().join("");
  const contained = ` ${sent} `.includes(` ${known} `) || ` ${known} `.includes(` ${sent} `);
  return swapped || contained ? rewrites : Number.POSITIVE_INFINITY;
}

/** The known name closest to `name`, if one is close. It is only ever said, never applied. */
export function nearMiss(name: string, known: readonly string[]): string | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const words = wordsOf(name);
  let best: string | undefined;
  let bestGap = Number.POSITIVE_INFINITY;
  for (const candidate of words ? known : []) {
    const candidateGap = gap(words, wordsOf(candidate));
    if (candidateGap < bestGap) [best, bestGap] = [candidate, candidateGap];
  }
  return best;
}
