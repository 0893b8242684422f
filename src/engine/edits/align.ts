// Pairs each line of an old text with the line of the file that it quotes.
import { columnOf, type FileLines, indentOf, isBlank, type Match, skeletonOf } from "./lines.ts";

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
