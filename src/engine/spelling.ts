import { distance } from "fastest-levenshtein";
import { wordsOf } from "./fields.ts";

/** A mark at either end, as in `-created` or `_id`, or between digits, as in `1-2`, has a meaning. */
const SEPARATORS = /(?<=\p{L})[\s_-]{1,4}(?=[\p{L}\p{N}])|(?<=\p{N})[\s_-]{1,4}(?=\p{L})/gu;
const QUOTED = /^\\?(["'`])(.*?)\\?\1$/;

function withoutSeparators(text: string): string {
  return text.replace(SEPARATORS, "").replace(/[ _]/g, "-");
}

/** The same text for keys that differ only in case, separators, padding or quotes. */
export function foldKey(key: string): string {
  const bare = withoutSeparators(key.trim().replace(QUOTED, "$2").trim());
  // `-c` and `-C` are different options.
  return /^-*.$/.test(bare) ? bare : bare.toLowerCase();
}

/** The same text for enum members that differ only in case, separators or padding. */
export function foldMember(member: string): string {
  const bare = withoutSeparators(member.trim());
  // `1m` is a minute and `1M` a month.
  return /^\d+M$/.test(bare) ? bare : bare.toLowerCase();
}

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
