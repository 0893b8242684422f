// Finds the places in a file that resemble a misquoted text. They are shown to the model, and never edited.
import { type FileLines, type Place, skeletonOf } from "./match.ts";
import { hasWord, linesOf } from "./text.ts";

/** A part of a name, a number, or any other character that is not white space, a backslash or a quote mark. */
const TOKEN = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\s\\'"`‘’‚“”„]/g;
/** The share of a text's words and pairs of tokens that a place must have. */
const LEAST_SHARE = 0.5;
/** A line with a shorter skeleton is too common to identify a place. */
const MIN_UNIQUE_LENGTH = 5;
const MAX_PLACES = 20;
const NEARBY = [0, 1, -1, 2, -2];

const tokensOf = (line: string): string[] => line.match(TOKEN)?.map((token) => token.toLowerCase()) ?? [];

/** A text's features, which are its words and its pairs of neighbouring tokens, and where a file has them. */
interface Features {
  /** The number of the text's tokens, and of its features. */
  length: number;
  total: number;
  /** How often the text has each feature. Features are numbered from 1. */
  counts: number[];
  /** For each token of the file: its line, and the numbers of its word and of the pair that ends in it, or 0. */
  lines: number[];
  words: Int32Array;
  pairs: Int32Array;
}

function featuresIn(file: FileLines, quoted: string): Features {
  const quotedTokens = tokensOf(quoted);
  const pairAt = (tokens: readonly string[], at: number): string => `${tokens[at - 1]} ${tokens[at]}`;
  const features = [
    ...quotedTokens.filter(hasWord),
    ...quotedTokens.slice(1).map((_, at) => pairAt(quotedTokens, at + 1)),
  ];
  const numbers = new Map([...new Set(features)].map((feature, index) => [feature, index + 1]));
  const counts = new Array<number>(numbers.size + 1).fill(0);
  for (const feature of features) (counts[numbers.get(feature) as number] as number)++;

  const tokens: string[] = [];
  const lines: number[] = [];
  for (const [line, text] of file.lines.entries())
    for (const token of tokensOf(text)) {
      tokens.push(token);
      lines.push(line);
    }
  const [words, pairs] = [new Int32Array(tokens.length), new Int32Array(tokens.length)];
  const known = new Set(quotedTokens);
  for (const [at, token] of tokens.entries()) {
    if (!known.has(token)) continue;
    words[at] = numbers.get(token) ?? 0;
    if (known.has(tokens[at - 1] ?? "")) pairs[at] = numbers.get(pairAt(tokens, at)) ?? 0;
  }
  return { length: quotedTokens.length, total: features.length, counts, lines, words, pairs };
}

/** Slides a window of the text's length over the file's tokens, and gives the best ones that do not overlap. */
function bestWindows(file: FileLines, quoted: string): Place[] {
  const { length, counts, total, words, pairs, lines } = featuresIn(file, quoted);
  const lacking = [...counts];
  let [shared, best] = [0, Math.max(2, Math.ceil(total * LEAST_SHARE))];
  let ends: number[] = [];
  for (let at = 0; at < words.length; at++) {
    for (const numbers of [words, pairs]) {
      const [left, entered] = [at < length ? 0 : (numbers[at - length] as number), numbers[at] as number];
      if (left > 0 && ++(lacking[left] as number) > 0) shared--;
      if (entered > 0 && (lacking[entered] as number)-- > 0) shared++;
    }
    if (shared < best || !(words[at] || pairs[at])) continue;
    if (shared > best) [best, ends] = [shared, []];
    const end = ends.at(-1);
    const isApart = end === undefined || (at - end >= length && lines[at] !== lines[end]);
    if (isApart && ends.length < MAX_PLACES) ends.push(at);
  }
  return ends.map((end) => {
    // A window may begin with tokens that add nothing.
    const unfound = [...counts];
    let start = end + 1;
    for (let found = 0; found < best; start--)
      for (const number of [words[start - 1] as number, pairs[start - 1] as number])
        if (number > 0 && (unfound[number] as number)-- > 0) found++;
    return { first: lines[start] as number, last: lines[end] as number };
  });
}

/** The place around the text's longest line that the file has exactly once. */
function byUniqueLine(file: FileLines, skeletons: readonly string[]): Place[] {
  const found = new Map<string, number[]>();
  for (const line of skeletons) if (line.length >= MIN_UNIQUE_LENGTH && hasWord(line)) found.set(line, []);
  for (const [index, line] of file.skeletons.entries()) found.get(line)?.push(index);
  const [longest] = [...found].filter(([, lines]) => lines.length === 1).sort(([a], [b]) => b.length - a.length);
  if (!longest) return [];
  const first = (longest[1][0] as number) - skeletons.indexOf(longest[0]);
  return [{ first: Math.max(0, first), last: Math.min(file.lines.length, first + skeletons.length) - 1 }];
}

/**
 * A window can borrow a missing word from a neighbouring line, and so be a little off. Gives the run of lines near it
 * that agrees best with the text line by line, if one agrees well.
 */
function lineByLine(file: FileLines, { first, last }: Place, sent: readonly string[][]): Place | undefined {
  const total = sent.flat().length;
  let [best, start] = [total * LEAST_SHARE, -1];
  const starts = [first, last + 1 - sent.length];
  for (const candidate of new Set(starts.flatMap((near) => (sent.length > 1 ? NEARBY : [0]).map((by) => near + by)))) {
    const shared = sent.reduce((sum, tokens, offset) => {
      const lineTokens = new Set(tokensOf(file.line(candidate + offset)));
      return sum + tokens.filter((token) => lineTokens.has(token)).length;
    }, 0);
    if (candidate >= 0 && shared > best) [best, start] = [shared, candidate];
  }
  return start < 0 ? undefined : { first: start, last: Math.min(file.lines.length, start + sent.length) - 1 };
}

/** Moves a place's ends to the text's own first and last lines, in case it omits or invents lines between them. */
function withOwnEnds(file: FileLines, place: Place, skeletons: readonly string[]): Place {
  const nearest = (at: number, from: number, outward: number): number => {
    for (let distance = 0; distance <= 2 * skeletons.length; distance++)
      for (const index of [from + outward * distance, from - outward * distance])
        if (file.skeletons[index] === skeletons[at]) return index;
    return from;
  };
  // A line such as `}` is everywhere, so the outermost lines with a word are looked for.
  const [head, tail] = [skeletons.findIndex(hasWord), skeletons.findLastIndex(hasWord)];
  const after = skeletons.length - 1 - tail;
  const first = Math.max(0, nearest(head, place.first + head, -1) - head);
  const last = Math.min(file.lines.length - 1, nearest(tail, place.last - after, 1) + after);
  return first <= last && first <= place.last && last >= place.first ? { first, last } : place;
}

/** The places that resemble `quoted` most, if any shares at least half of its words or holds one of its lines. */
export function similarPlaces(file: FileLines, quoted: string): Place[] {
  if (!hasWord(quoted)) return [];
  const lines = linesOf(quoted.trim());
  const [skeletons, tokens] = [lines.map(skeletonOf), lines.map(tokensOf)];
  const windows = bestWindows(file, quoted).map((window) => lineByLine(file, window, tokens) ?? window);
  if (lines.length === 1) return windows;
  const places = windows.length > 0 ? windows : byUniqueLine(file, skeletons);
  return places.map((place) => withOwnEnds(file, place, skeletons));
}
