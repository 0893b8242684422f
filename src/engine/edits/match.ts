// Searches a file for an edit's old text, ignoring white space, backslashes and quote marks, and pairs each line of the
// old text with the file's line.
import { indentOf, isBlank, occurrences } from "./text.ts";

/** White space, backslashes and quote marks, which models often misquote even when every word is right. */
const IGNORED = /[\s\u200b\\'"`‘’‚“”„]+/g;
const TWO_WORD_CHARACTERS = /^\w\w$/;
/** A text with more matches is ambiguous, whatever a closer look at each would show. */
export const MAX_MATCHES = 50;

/** A text's skeleton: what is left without its white space, backslashes and quote marks. Searches compare skeletons. */
export const skeletonOf = (text: string): string => text.replace(IGNORED, "");

/** A lookup table by ASCII code, for speed, since one line can be a whole minified file. */
const IS_IN_SKELETON = Array.from({ length: 128 }, (_, code) => skeletonOf(String.fromCharCode(code)) !== "");

/** Converts an index in a line's skeleton to a column of the line. */
function columnOf(line: string, index: number): number {
  let column = -1;
  for (let left = index; left >= 0 && column < line.length; ) {
    const code = line.charCodeAt(++column);
    if (IS_IN_SKELETON[code] ?? skeletonOf(line.charAt(column)) !== "") left--;
  }
  return column;
}

/** A run of lines, counted from 0, with both ends included. */
export interface Place {
  first: number;
  last: number;
}

/**
 * A place whose skeleton contains a text's. `before` and `after` count the skeleton's characters that are outside the
 * match, on its first and last line.
 */
export interface Match extends Place {
  before: number;
  after: number;
}

/** The offset of each part, and of the end, when the parts are joined with `gap` characters between them. */
function startsOf(parts: readonly string[], gap: number): number[] {
  const starts = [0];
  for (const part of parts) starts.push((starts.at(-1) as number) + part.length + gap);
  return starts;
}

/** The index of the part that holds `offset`, by binary search. */
function indexAt(starts: readonly number[], offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((starts[middle] as number) <= offset) low = middle;
    else high = middle;
  }
  return low;
}

/** A file's text, indexed for finding what a model quoted from it. */
export class FileLines {
  readonly lines: readonly string[];
  readonly skeletons: readonly string[];
  private readonly starts: readonly number[];
  private readonly skeleton: string;
  private readonly skeletonStarts: readonly number[];

  constructor(readonly text: string) {
    const withReturns = text.split("\n");
    this.starts = startsOf(withReturns, 1);
    this.lines = withReturns.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
    this.skeletons = this.lines.map(skeletonOf);
    this.skeleton = this.skeletons.join("");
    this.skeletonStarts = startsOf(this.skeletons, 0);
  }

  line(index: number): string {
    return this.lines[index] ?? "";
  }

  startOf(index: number): number {
    return this.starts[index] as number;
  }

  /** Where a line's text ends, before its line end. */
  endOf(index: number): number {
    return this.startOf(index) + this.line(index).length;
  }

  placeAt(start: number, length: number): Place {
    return { first: indexAt(this.starts, start), last: indexAt(this.starts, start + length - 1) };
  }

  /** The places that match a text. Stops at `MAX_MATCHES + 1`, so that the caller can tell that there are too many. */
  matchesOf(quoted: string): Match[] {
    const part = skeletonOf(quoted);
    const starts = this.skeletonStarts;
    return occurrences(this.skeleton, part, MAX_MATCHES + 1).map((start) => {
      const end = start + part.length;
      const [first, last] = [indexAt(starts, start), indexAt(starts, end - 1)];
      return { first, last, before: start - (starts[first] as number), after: (starts[last + 1] as number) - end };
    });
  }

  /** The offsets of a match's first character, and of the one after its last. */
  boundsOf({ first, last, before, after }: Match): [start: number, end: number] {
    const lastIndex = (this.skeletons[last] as string).length - after - 1;
    return [
      this.startOf(first) + columnOf(this.line(first), before),
      this.startOf(last) + columnOf(this.line(last), lastIndex) + 1,
    ];
  }

  /** Whether a match starts or ends inside a word, as `x = 1` does in `max = 10`. */
  cutsWord(match: Match): boolean {
    return this.boundsOf(match).some((at) => at > 0 && TWO_WORD_CHARACTERS.test(this.text.slice(at - 1, at + 1)));
  }
}

/** Lines of the old text, paired with the file's lines that they quote. One side is empty only for a blank line. */
export interface Pair {
  /** The index of the first of `sent` in the old text. */
  at: number;
  sent: string[];
  /** The file's lines, with their carriage returns. */
  actual: string[];
}

/** An old text, paired line by line with one place in the file. */
export interface Alignment {
  /** The file's text at that place. */
  actual: string;
  pairs: Pair[];
  /** What the file has before the match on its first line. */
  before: string;
  /** `"\r"` where the file's lines end in CRLF, and otherwise empty. */
  carriageReturn: string;
}

const hasSkeleton = (line: string): boolean => skeletonOf(line) !== "";

/** Whether the file's line can stand for one that is blank or only quote marks. */
function isSameKind(file: FileLines, index: number, sent: string): boolean {
  return file.skeletons[index] === "" && isBlank(file.line(index)) === isBlank(sent);
}

/** The offset in the file at which the old text starts. */
function startOf(file: FileLines, match: Match, sent: readonly string[]): number | undefined {
  const leading = sent.slice(0, sent.findIndex(hasSkeleton));
  if (leading.length === 0) {
    const line = (sent[0] as string).trimEnd();
    const start = file.boundsOf(match)[0] - columnOf(line, 0);
    const lineStart = file.startOf(match.first);
    const isPart = start > lineStart && indentOf(line) === "" && file.text.startsWith(line, start);
    if (isPart && !isBlank(file.text.slice(lineStart, start))) return start;
  }
  if (match.before > 0) return undefined;
  let first = match.first;
  let unpaired = 0;
  for (const line of leading.toReversed()) {
    if (isSameKind(file, first - 1, line)) first--;
    else unpaired++;
  }
  const startsWithBreak = unpaired > 0 && first > 0 && isBlank(sent[0] as string);
  return startsWithBreak ? file.endOf(first - 1) : file.startOf(first);
}

/** The offset in the file at which the old text ends. */
function endOf(file: FileLines, match: Match, sent: readonly string[]): number | undefined {
  const trailing = sent.slice(sent.findLastIndex(hasSkeleton) + 1);
  if (trailing.length === 0) {
    const line = (sent.at(-1) as string).trimStart();
    const end = file.boundsOf(match)[1] + line.length - 1 - columnOf(line, skeletonOf(line).length - 1);
    if (file.text.endsWith(line, end)) return end;
  }
  if (match.after > 0) return undefined;
  const endsWithBreak = trailing.length > 0 && isBlank(trailing.at(-1) as string);
  let last = match.last;
  for (const line of endsWithBreak ? trailing.slice(0, -1) : trailing) if (isSameKind(file, last + 1, line)) last++;
  return endsWithBreak && last + 1 < file.lines.length ? file.startOf(last + 1) : file.endOf(last);
}

function pairUp(sent: readonly string[], actual: readonly string[]): Pair[] | undefined {
  const pairs: Pair[] = [];
  const isBlankAt = (lines: readonly string[], index: number): boolean => lines[index]?.trim() === "";
  for (let [from, to] = [0, 0]; from < sent.length || to < actual.length; ) {
    const [at, actualAt] = [from, to];
    const [isSentBlank, isActualBlank] = [isBlankAt(sent, from), isBlankAt(actual, to)];
    if (isSentBlank || isActualBlank) {
      if (isSentBlank) from++;
      if (isActualBlank) to++;
    } else {
      // Lines that are wrapped differently are grouped, until both sides have skeletons of equal length.
      let lead = 0;
      do {
        const takesSent = from === at || (to > actualAt && lead < 0);
        const line = takesSent ? sent[from++] : actual[to++];
        if (line === undefined) return undefined;
        lead += (takesSent ? 1 : -1) * skeletonOf(line).length;
      } while (to === actualAt || lead !== 0);
    }
    pairs.push({ at, sent: sent.slice(at, from), actual: actual.slice(actualAt, to) });
  }
  return pairs;
}

/** Pairs the old text's lines with a match, unless the text starts or ends inside a line that it misquotes. */
export function align(file: FileLines, match: Match, sent: readonly string[]): Alignment | undefined {
  const [start, end] = [startOf(file, match, sent), endOf(file, match, sent)];
  if (start === undefined || end === undefined) return undefined;
  const actual = file.text.slice(start, end);
  const pairs = pairUp(sent, actual.split("\n"));
  const { first } = file.placeAt(start, 1);
  const lineWithBreak = Math.max(0, Math.min(match.first, file.lines.length - 2));
  return (
    pairs && {
      actual,
      pairs,
      before: file.text.slice(file.startOf(first), start),
      carriageReturn: file.text[file.endOf(lineWithBreak)] === "\r" ? "\r" : "",
    }
  );
}

/** Whether the pair is one line that differs at most in the white space around it. */
export function isSameLine({ sent, actual }: Pair): boolean {
  return sent.length === 1 && actual.length === 1 && sent[0]?.trim() === actual[0]?.trim();
}
