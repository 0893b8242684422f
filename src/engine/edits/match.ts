// Searches a file for an edit's old text, ignoring white space, backslashes and quote marks, and pairs each line of the
// old text with the file's line.
import { indentOf, isBlank, occurrences } from "./text.ts";

/** White space, backslashes and quote marks: what a model gets wrong without getting a word wrong. */
const IGNORED = /[\s\u200b\\'"`‘’‚“”„]+/g;
const TWO_WORD_CHARACTERS = /^\w\w$/;
/** A text with more matches is ambiguous, whatever a closer look at each would show. */
export const MAX_MATCHES = 50;

/** What is left of a text without its white space, backslashes and quote marks. */
export const skeletonOf = (text: string): string => text.replace(IGNORED, "");

/** By ASCII code, since a line can be a whole minified file. */
const IS_IN_SKELETON = Array.from({ length: 128 }, (_, code) => skeletonOf(String.fromCharCode(code)) !== "");

/** Where in a line the character stands that has this index in its skeleton. */
export function columnOf(line: string, index: number): number {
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

/** A place that has a text's skeleton. `before` and `after` count the rest of its outer lines' skeletons. */
export interface Match extends Place {
  before: number;
  after: number;
}

function startsOf(parts: readonly string[], gap: number): number[] {
  const starts = [0];
  for (const part of parts) starts.push((starts.at(-1) as number) + part.length + gap);
  return starts;
}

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

  /** Gives one more than `MAX_MATCHES` if there are more. */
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

  /** `x = 1` is no quotation of `max = 10`. */
  cutsWord(match: Match): boolean {
    return this.boundsOf(match).some((at) => at > 0 && TWO_WORD_CHARACTERS.test(this.text.slice(at - 1, at + 1)));
  }
}

/** Lines of the old text, and the file's lines that they stand for. Only blank lines have none on one side. */
export interface Pair {
  /** The index of the first of `sent` in the old text. */
  at: number;
  sent: string[];
  /** With their carriage returns. */
  own: string[];
}

/** An old text beside one place in the file that it fits. */
export interface Alignment {
  /** The file's own text. */
  own: string;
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

function pairUp(sent: readonly string[], own: readonly string[]): Pair[] | undefined {
  const pairs: Pair[] = [];
  const isBlankAt = (lines: readonly string[], index: number): boolean => lines[index]?.trim() === "";
  for (let [from, to] = [0, 0]; from < sent.length || to < own.length; ) {
    const [at, ownAt] = [from, to];
    const [isSentBlank, isOwnBlank] = [isBlankAt(sent, from), isBlankAt(own, to)];
    if (isSentBlank || isOwnBlank) {
      if (isSentBlank) from++;
      if (isOwnBlank) to++;
    } else {
      // Lines that are wrapped differently are taken together, until both sides have come equally far.
      let lead = 0;
      do {
        const takesSent = from === at || (to > ownAt && lead < 0);
        const line = takesSent ? sent[from++] : own[to++];
        if (line === undefined) return undefined;
        lead += (takesSent ? 1 : -1) * skeletonOf(line).length;
      } while (to === ownAt || lead !== 0);
    }
    pairs.push({ at, sent: sent.slice(at, from), own: own.slice(ownAt, to) });
  }
  return pairs;
}

/** Gives `undefined` where the old text starts or ends inside a line that it does not quote exactly. */
export function align(file: FileLines, match: Match, sent: readonly string[]): Alignment | undefined {
  const [start, end] = [startOf(file, match, sent), endOf(file, match, sent)];
  if (start === undefined || end === undefined) return undefined;
  const own = file.text.slice(start, end);
  const pairs = pairUp(sent, own.split("\n"));
  const { first } = file.placeAt(start, 1);
  const lineWithBreak = Math.max(0, Math.min(match.first, file.lines.length - 2));
  return (
    pairs && {
      own,
      pairs,
      before: file.text.slice(file.startOf(first), start),
      carriageReturn: file.text[file.endOf(lineWithBreak)] === "\r" ? "\r" : "",
    }
  );
}

/** Whether the pair is one line that differs at most in the white space around it. */
export function isSameLine({ sent, own }: Pair): boolean {
  return sent.length === 1 && own.length === 1 && sent[0]?.trim() === own[0]?.trim();
}
