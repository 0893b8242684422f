// Compares the old and the new text of an edit, line by line.
import { linesOf } from "./text.ts";

export interface Texts {
  oldText: string;
  newText: string;
}

/** A run of old lines and the new lines that replace it, as indexes. One of the two may be empty. */
export interface Hunk {
  removed: number[];
  added: number[];
}

export interface LineDiff {
  oldLines: readonly string[];
  newLines: readonly string[];
  /** The lines that the edit leaves as they are: each one's index in the old text, to its index in the new. */
  kept: ReadonlyMap<number, number>;
  keptInNew: ReadonlySet<number>;
  hunks: readonly Hunk[];
}

/** Past this, the lines between an edit's first and last change all count as changed. */
const MAX_CELLS = 1_000_000;

/** The longest common subsequence, as pairs of indexes. */
function commonLines(before: readonly string[], after: readonly string[]): [number, number][] {
  const width = after.length + 1;
  if (before.length * width > MAX_CELLS) return [];
  const lengths = new Uint16Array((before.length + 1) * width);
  const at = (from: number, to: number): number => lengths[from * width + to] as number;
  for (let from = before.length - 1; from >= 0; from--)
    for (let to = after.length - 1; to >= 0; to--)
      lengths[from * width + to] =
        before[from] === after[to] ? at(from + 1, to + 1) + 1 : Math.max(at(from + 1, to), at(from, to + 1));

  const common: [number, number][] = [];
  for (let from = 0, to = 0; from < before.length && to < after.length; ) {
    if (before[from] === after[to]) common.push([from++, to++]);
    else if (at(from + 1, to) >= at(from, to + 1)) from++;
    else to++;
  }
  return common;
}

function keptLines(before: readonly string[], after: readonly string[]): Map<number, number> {
  const kept = new Map<number, number>();
  let [start, oldEnd, newEnd] = [0, before.length, after.length];
  const keepsLast = (): boolean => start < Math.min(oldEnd, newEnd) && before[oldEnd - 1] === after[newEnd - 1];
  // The empty string after a final line break is not a blank line, and must not be paired with one.
  if (before.at(-1)?.trim() === "" && keepsLast()) kept.set(--oldEnd, --newEnd);
  while (start < Math.min(oldEnd, newEnd) && before[start] === after[start]) kept.set(start, start++);
  while (keepsLast()) kept.set(--oldEnd, --newEnd);
  for (const [from, to] of commonLines(before.slice(start, oldEnd), after.slice(start, newEnd)))
    kept.set(start + from, start + to);
  return kept;
}

export function diffLines({ oldText, newText }: Texts): LineDiff {
  const [oldLines, newLines] = [linesOf(oldText), linesOf(newText)];
  const kept = keptLines(oldLines, newLines);
  const keptInNew = new Set(kept.values());
  const hunks: Hunk[] = [];
  for (let from = 0, to = 0; from < oldLines.length || to < newLines.length; from++, to++) {
    const hunk: Hunk = { removed: [], added: [] };
    while (from < oldLines.length && !kept.has(from)) hunk.removed.push(from++);
    while (to < newLines.length && !keptInNew.has(to)) hunk.added.push(to++);
    if (hunk.removed.length + hunk.added.length > 0) hunks.push(hunk);
  }
  return { oldLines, newLines, kept, keptInNew, hunks };
}

export const removedLines = ({ oldLines, hunks }: LineDiff): string[] =>
  hunks.flatMap(({ removed }) => removed.map((at) => oldLines[at] as string));

export const addedLines = ({ newLines, hunks }: LineDiff): string[] =>
  hunks.flatMap(({ added }) => added.map((at) => newLines[at] as string));
