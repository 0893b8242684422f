import type { Reading } from "./escapes.ts";
import {
  type FileLines,
  indentOf,
  isBlank,
  linesOf,
  type Match,
  type Place,
  skeletonOf,
  withoutSpace,
} from "./lines.ts";
import type { Miss } from "./messages.ts";
import { holds } from "./search.ts";

/** A new text with fewer characters than this may be anywhere in a file by chance. */
const TELLING_LENGTH = 24;

const overlap = (a: Place, b: Place): boolean => a.first <= b.last && b.first <= a.last;

/**
 * Whether the new text is there line for line, with a line of the old text in it. The edit was then made there, even
 * if the old text still fits some other place that is indented otherwise.
 */
function isLeftByEdit(file: FileLines, { first }: Match, { oldText, newText }: Reading): boolean {
  const [sent, written] = [linesOf(oldText), linesOf(newText)].map((lines) => lines.filter((line) => !isBlank(line)));
  const old = new Set(sent);
  const start = newText.indexOf(written?.[0] ?? "");
  return (
    indentOf(sent?.[0] ?? "") === indentOf(file.line(first)) &&
    written?.some((line) => old.has(line) && /\w/.test(line)) === true &&
    linesOf(newText.slice(start).trimEnd()).every((line, offset) => line === file.line(first + offset))
  );
}

/** A deletion with a misquoted line in it has its new text there too, beside what it has yet to remove. */
function isUndone(file: FileLines, match: Match, { oldText, newText }: Reading, places: readonly Place[]): boolean {
  const before = file.skeletons[match.first]?.slice(0, match.before);
  if (before && skeletonOf(oldText).startsWith(before) && !skeletonOf(newText).startsWith(before)) return true;
  const removed = new Set(linesOf(oldText).map(skeletonOf));
  for (const line of linesOf(newText)) removed.delete(skeletonOf(line));
  return places
    .flatMap(({ first, last }) => [
      file.skeletons.slice(first, match.first),
      file.skeletons.slice(match.last + 1, last + 1),
    ])
    .some((lines) => lines.some((line) => removed.has(line) && /\w\w/.test(line)));
}

/** A match may differ in quote marks and backslashes, which can be just what the edit changes. */
function hasSameMarks(file: FileLines, { first, last }: Match, written: string): boolean {
  return holds(withoutSpace(file.lines.slice(Math.max(0, first - 1), last + 2).join("")), written);
}

/** Where the new text already stands in place of the old. `places` are those that the old text fits or resembles. */
export function appliedPlace(
  file: FileLines,
  readings: readonly Reading[],
  places: readonly Place[],
): Miss | undefined {
  for (const reading of readings) {
    const written = withoutSpace(reading.newText);
    // What a deletion leaves is there before the deletion too.
    if (written === "" || holds(withoutSpace(reading.oldText), written)) continue;
    const matches = file.matchesOf(reading.newText);
    const isTelling = places.length === 0 && matches.length === 1 && written.length >= TELLING_LENGTH;
    const place = matches.find((match) => {
      const here = places.filter((other) => overlap(match, other));
      const isInPlace =
        here.length > 0 ? !isUndone(file, match, reading, here) : isTelling || isLeftByEdit(file, match, reading);
      return isInPlace && !file.cutsWord(match) && hasSameMarks(file, match, written);
    });
    if (place) return { fault: "applied", places: [place], quoted: reading.newText };
  }
  return undefined;
}
