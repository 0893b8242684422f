// Compares the spellings of keys and enum members.
import { distance } from "fastest-levenshtein";
import { wordsOf } from "./fields.ts";

/**
 * Separators between words. One at either end, as in `-created` or `_id`, or between digits, as in `1-2`, has a meaning
 * and is kept.
 */
const SEPARATORS = /(?<=\p{L})[\s_-]{1,4}(?=[\p{L}\p{N}])|(?<=\p{N})[\s_-]{1,4}(?=\p{L})/gu;
const QUOTED = /^\\?(["'`])(.*?)\\?\1$/;

function withoutSeparators(text: string): string {
  return text.replace(SEPARATORS, "").replace(/[ _]/g, "-");
}

/** Normalises a key, so that keys which differ only in case, separators, padding or quotes become equal. */
export function normaliseKey(key: string): string {
  const bare = withoutSeparators(key.trim().replace(QUOTED, "$2").trim());
  // `-c` and `-C` are different options.
  return /^-*.$/.test(bare) ? bare : bare.toLowerCase();
}

/** Normalises an enum member, so that members which differ only in case, separators or padding become equal. */
export function normaliseMember(member: string): string {
  const bare = withoutSeparators(member.trim());
  // `1m` is a minute and `1M` a month.
  return /^\d+M$/.test(bare) ? bare : bare.toLowerCase();
}

const LONGEST_NAME = 128;

/** The edit distance between two names, or infinity if they are too different for a suggestion. */
function gap(sent: string, known: string): number {
  const [a, b] = [sent.replaceAll(" ", ""), known.replaceAll(" ", "")];
  const edits = distance(a, b);
  if (edits <= Math.min(a.length, b.length) / 4) return edits;
  const swapped = edits === 2 && [...a].sort().join("") === [...b].sort().join("");
  const contained = ` ${sent} `.includes(` ${known} `) || ` ${known} `.includes(` ${sent} `);
  return swapped || contained ? edits : Number.POSITIVE_INFINITY;
}

/** The known name closest to `name`, if one is close. Use it only for a suggestion, never for a repair. */
export function closestName(name: string, known: readonly string[]): string | undefined {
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
