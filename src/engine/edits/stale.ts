// Looks for signs that an edit is stale: its old text has been removed from the file, or its new text is there.
import { addedLines, diffLines, removedLines, type Texts } from "./diff.ts";
import { type FileLines, type Match, type Place, skeletonOf } from "./match.ts";
import { hasWord, isBlank, linesOf, occurrences, withLineFeeds } from "./text.ts";

const hasText = (line: string): boolean => !isBlank(line);

/** Blank lines at the ends of a quotation are easily miscounted. A line break after its last line stays. */
function withoutBlankEnds(quote: string): string {
  const lines = linesOf(quote);
  const last = lines.findLastIndex(hasText);
  return lines.slice(lines.findIndex(hasText), last + 1).join("\n") + (last + 1 < lines.length ? "\n" : "");
}

/** Whether one of `quotes` was shown to the model, and is no longer in the file. */
export function wasRemoved(file: FileLines, quotes: Iterable<string>, wasShown: (text: string) => boolean): boolean {
  const text = `${withLineFeeds(file.text)}\n`;
  const isRemoved = (quote: string): boolean => wasShown(quote) && occurrences(text, quote, 1).length === 0;
  for (const quote of quotes) if (hasText(quote) && isRemoved(withoutBlankEnds(quote))) return true;
  return false;
}

/** Whether a line of the old text stands somewhere else exactly as sent, so that the model may have quoted that place. */
export function hasLineElsewhere(file: FileLines, oldText: string, { first, last }: Place): boolean {
  const misindented = new Set(linesOf(oldText).filter(hasWord));
  for (const line of file.lines.slice(first, last + 1)) misindented.delete(line);
  return file.lines.some((line) => misindented.has(line));
}

function isWithin(inner: Match, outer: Match): boolean {
  const startsInside = inner.first > outer.first || (inner.first === outer.first && inner.before >= outer.before);
  const endsInside = inner.last < outer.last || (inner.last === outer.last && inner.after >= outer.after);
  return startsInside && endsInside;
}

/**
 * The matches of the new text. Those inside the old text's match do not count, since a deletion's new text is always
 * there.
 */
export function placesOfNewText(file: FileLines, newText: string, oldPlace: Match): Match[] {
  if (!hasWord(newText)) return [];
  return file.matchesOf(newText).filter((match) => !isWithin(match, oldPlace) && !file.cutsWord(match));
}

/**
 * For an old text that matches nowhere, finds the place where the edit has already been made. A model that is told so
 * moves on, so the evidence must be strong: the new text is there once, line for line, an unchanged line confirms the
 * place, and the removed lines are gone.
 */
export function appliedPlace(file: FileLines, texts: Texts): Place | undefined {
  const diff = diffLines(texts);
  const { oldLines, kept } = diff;
  const hasContext = [...kept.keys()].some((at) => hasWord(oldLines[at] as string));
  const keepsBothEnds = kept.has(oldLines.findIndex(hasText)) && kept.has(oldLines.findLastIndex(hasText));
  // The lines on one side of a deletion are there whether it was made or not.
  if (!hasContext || !(addedLines(diff).some(hasWord) || keepsBothEnds)) return undefined;

  const removed = new Set(removedLines(diff).filter(hasWord).map(skeletonOf));
  const [place, another] = file.matchesOf(texts.newText);
  if (!place || another || file.skeletons.some((line) => removed.has(line))) return undefined;
  const actual = file.lines.slice(place.first, place.last + 1).join("\n");
  return actual.trim() === withLineFeeds(texts.newText).trim() ? place : undefined;
}
