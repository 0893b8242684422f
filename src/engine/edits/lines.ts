// A file's lines, and the search for a text in them that ignores white space, backslashes and quote marks.
import { occurrences } from "./search.ts";

/** White space, backslashes and quote marks: what a model gets wrong without getting a word wrong. */
const IGNORED = /[\s\u200b\\'"`‘’‚“”„]+/g;
const TWO_WORD_CHARACTERS = /^\w\w$/;
/** A text with more matches is ambiguous, whatever a closer look at each would show. */
export const MAX_MATCHES = 50;

export const linesOf = (text: string): string[] => text.split(/\r?\n/);
export const withLineFeeds = (text: string): string => text.replaceAll("\r\n", "\n");
export const isBlank = (line: string): boolean => line.trim() === "";
export const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);
export const hasWord = (line: string): boolean => /[\p{L}\p{N}]/u.test(line);

/** The number that a host's read tool, or one of our messages, puts before a line. */
export const LINE_NUMBER = /^ *\d+(?:[\t→|]|: ?| {2})/;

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
