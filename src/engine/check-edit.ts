// Checks one edit against a file's text. A wrong repair corrupts the file, while a block costs only the turn that the
// tool's own refusal would cost, so every doubt ends in a block. A repaired old text is the file's own, so a host's
// loose matching never starts.
import { addedLines, diffLines, removedLines, type Texts } from "./edits/diff.ts";
import { type Variant, variantsOf } from "./edits/escapes.ts";
import type { Alignment, Match, Place } from "./edits/match.ts";
import { align, FileLines, isSameLine, MAX_MATCHES, skeletonOf } from "./edits/match.ts";
import { atEveryDepth, isIndentedAsFile, rewriteEdit } from "./edits/rewrite.ts";
import { similarPlaces } from "./edits/similar.ts";
import {
  hasWord,
  isBlank,
  LINE_NUMBER,
  linesOf,
  occurrences,
  withLineFeeds,
  withoutByteOrderMark,
} from "./edits/text.ts";
import { type Miss, missNote, type NoteOptions } from "./notes/edits.ts";
import { wordNote } from "./notes/wording.ts";
import type { Note } from "./types.ts";

export interface Edit extends NoteOptions {
  /** The whole file. */
  text: string;
  oldText: string;
  newText: string;
  /** `true` if every match is to be replaced. With `false`, an old text that is there twice as sent is rejected. */
  replaceAll?: boolean | undefined;
  /** The tool treats CRLF and LF as the same, so line ends need no repair. */
  evensLineEnds?: boolean | undefined;
  /** With `false`, an edit that could be repaired is rejected with the file's lines. */
  mayRepair?: boolean | undefined;
  /** Whether the model has read or written exactly this text in the file. If it is gone now, the file has changed. */
  wasShown?: ((text: string) => boolean) | undefined;
}

export interface EditOutcome {
  /** An edit that resembles nothing in the file is `valid` too: the tool's own error says all that can be said. */
  status: "valid" | "repaired" | "rejected";
  /** As sent, unless the edit is `repaired`. */
  oldText: string;
  newText: string;
  /** For the model, if the edit is `rejected`. */
  message?: string;
}

export type CheckedEdit = Omit<EditOutcome, "message"> & { note?: Note };

/** A place in the file that matches one variant of the old text, apart from white space, backslashes and quotes. */
interface Fit {
  match: Match;
  variant: Variant;
  alignment: Alignment | undefined;
}

const hasSameLines = ({ alignment }: Fit): boolean => alignment?.pairs.every(isSameLine) === true;
const hasSameDepth = ({ alignment }: Fit): boolean => alignment !== undefined && isIndentedAsFile(alignment);

/** The places that the old text fits, each with its best variant. One that is indented as sent rules out the others. */
function fitsOf(file: FileLines, variants: readonly Variant[]): Fit[] {
  const byPlace = new Map<string, Fit>();
  for (const variant of variants) {
    const matches = file.matchesOf(variant.oldText);
    const lines = linesOf(variant.oldText);
    for (const match of matches) {
      const fit = { match, variant, alignment: matches.length > MAX_MATCHES ? undefined : align(file, match, lines) };
      const place = `${match.first} ${match.before}`;
      const earlier = byPlace.get(place);
      if (!earlier || (hasSameLines(fit) && !hasSameLines(earlier))) byPlace.set(place, fit);
    }
  }
  const all = [...byPlace.values()];
  const wholeWords = all.filter(({ match }) => !file.cutsWord(match));
  const sameDepth = wholeWords.filter((fit) => hasSameLines(fit) && hasSameDepth(fit));
  return [sameDepth, wholeWords].find(({ length }) => length > 0) ?? all;
}

function repairAt(file: FileLines, fit: Fit): Texts | undefined {
  const { match, variant, alignment } = fit;
  if (!alignment || variant.isDoubtful || file.cutsWord(match)) return undefined;
  // The edit may have been made already: here, if it only adds text, or in a copy of these lines at another depth.
  const overlaps = ({ first, last }: Place): boolean => first <= match.last && last >= match.first;
  const made = placesOfNewText(file, variant.newText, match);
  if (hasSameDepth(fit) ? made.some(overlaps) : made.length > 0) return undefined;
  if (!hasSameDepth(fit) && hasLineElsewhere(file, variant.oldText, match)) return undefined;
  const repaired = rewriteEdit(alignment, variant);
  return repaired?.oldText === repaired?.newText ? undefined : repaired;
}

function exactPlaces(file: FileLines, part: string): Place[] {
  return occurrences(file.text, part, MAX_MATCHES + 1).map((start) => file.placeAt(start, part.length));
}

/** Whether the model quotes text that has since been removed. Any place that matches now is then only similar code. */
function isOutdated(file: FileLines, oldText: string, fits: readonly Fit[], { wasShown }: Edit): boolean {
  if (!wasShown) return false;
  if (wasRemoved(file, new Set([oldText, ...fits.map(({ variant }) => variant.oldText)]), wasShown)) return true;
  // An old text with wrong indentation does not show which copy it means, so a removed copy at any depth counts.
  const [fit, another] = fits;
  if (!fit || another || hasSameDepth(fit)) return false;
  return wasRemoved(file, atEveryDepth(file.lines.slice(fit.match.first, fit.match.last + 1)), wasShown);
}

/** The old text with no line numbers, if every line has one. */
function withoutLineNumbers(oldText: string): string | undefined {
  const lines = linesOf(oldText.trimEnd());
  const isNumbered = lines.every(
    (line, at) => LINE_NUMBER.test(line) || (lines.length > 1 && (at === 0 || isBlank(line))),
  );
  return isNumbered ? lines.map((line) => line.replace(LINE_NUMBER, "")).join("\n") : undefined;
}

/** Explains an old text that matches nowhere. Gives `undefined` if no place even resembles it. */
function explainMiss(file: FileLines, variants: readonly Variant[]): Miss | undefined {
  const [sent, unescaped = sent] = variants as [Variant, Variant?];
  const bare = withoutLineNumbers(sent.oldText);
  const matches = bare === undefined ? [] : file.matchesOf(bare);
  if (bare !== undefined && matches.length > 0) return { fault: "numbered", places: matches, quoted: bare };
  const variant = sent.oldText.includes("\n") ? sent : unescaped;
  const applied = appliedPlace(file, variant);
  if (applied) return { fault: "applied", places: [applied], quoted: variant.newText };
  const quoted = bare ?? variant.oldText;
  const places = similarPlaces(file, quoted);
  return places.length > 0 ? { fault: "misquoted", places, quoted } : undefined;
}

/** Repairs an edit whose old text is not in the file exactly once, or says why it misses. */
function repairOrExplain(file: FileLines, sent: Texts, edit: Edit): Texts | Miss | undefined {
  const { oldText } = sent;
  // For an empty old text, some hosts would replace the whole file.
  if (oldText === "") return isBlank(file.text) ? undefined : { fault: "empty", places: [], quoted: "" };
  const exact = exactPlaces(file, oldText);
  if (oldText === sent.newText) return { fault: "equal", places: exact, quoted: oldText };
  if (exact.length > 0) return { fault: "several", places: exact, quoted: oldText };

  const variants = variantsOf(sent);
  const fits = fitsOf(file, variants);
  // No lines are shown, since the closest ones may be similar code that the model would then edit by mistake.
  if (isOutdated(file, oldText, fits, edit)) return { fault: "changed", places: [], quoted: oldText };
  const [first] = fits;
  if (!first) return explainMiss(file, variants);

  const places = fits.map(({ match }) => match);
  const miss = { places, quoted: first.variant.oldText };
  const areApart = places.every(({ first: line }, at) => line > (places[at - 1]?.last ?? -1));
  if (fits.length > 1 && !(edit.replaceAll && areApart)) return { fault: "several", ...miss };
  const [repaired, ...others] = fits.map((fit) => repairAt(file, fit));
  const agree = others.every((other) => other?.oldText === repaired?.oldText && other?.newText === repaired?.newText);
  if (!repaired || !agree || edit.mayRepair === false) return { fault: "inexact", ...miss };
  const repairedPlaces = exactPlaces(file, repaired.oldText);
  return repairedPlaces.length === fits.length ? repaired : { fault: "several", ...miss, places: repairedPlaces };
}

/** Whether the tool will find the old text as sent. Most edits are so, and this neither indexes nor copies the file. */
export function isExact({ text, oldText, replaceAll, evensLineEnds }: Edit): boolean {
  const plain = evensLineEnds ? withLineFeeds(oldText) : oldText;
  const hasTwoForms = evensLineEnds && plain.includes("\n") && text.includes("\r");
  const forms = hasTwoForms ? [plain.replaceAll("\n", "\r\n"), plain] : [plain];
  const most = replaceAll === false ? 2 : 1;
  return forms.some((form) => occurrences(text, form, most).length === 1);
}

/** As `repairEdit`, with a note that is not worded yet. */
export function checkEdit(edit: Edit): CheckedEdit {
  const { text, oldText, newText, replaceAll, evensLineEnds } = edit;
  const asSent: CheckedEdit = { status: "valid", oldText, newText };
  if (oldText !== newText && isExact(edit)) return asSent;

  const even = evensLineEnds ? withLineFeeds : (part: string): string => part;
  const file = new FileLines(even(withoutByteOrderMark(text)));
  const normalised = { oldText: even(oldText), newText: even(newText) };
  // In a file with both kinds of line end, an exact edit is found only after they are normalised.
  if (evensLineEnds && oldText !== newText && isExact({ text: file.text, ...normalised, replaceAll })) return asSent;
  const result = repairOrExplain(file, normalised, edit);
  if (!result) return asSent;
  if (!("fault" in result)) return { status: "repaired", ...result };
  return { ...asSent, status: "rejected", note: missNote(file, result, edit) };
}

/** Checks an edit against the file's text. A repaired edit's old text is the file's own, and is there exactly once. */
export function repairEdit(edit: Edit): EditOutcome {
  const { note, ...outcome } = checkEdit(edit);
  return note ? { ...outcome, message: wordNote(note) } : outcome;
}

// The rest looks for signs that an edit is stale: its old text was removed from the file, or its new text is there.
const hasText = (line: string): boolean => !isBlank(line);

/** Blank lines at the ends of a quotation are easily miscounted. A line break after its last line stays. */
function withoutBlankEnds(quote: string): string {
  const lines = linesOf(quote);
  const last = lines.findLastIndex(hasText);
  return lines.slice(lines.findIndex(hasText), last + 1).join("\n") + (last + 1 < lines.length ? "\n" : "");
}

/** Whether one of `quotes` was shown to the model, and is no longer in the file. */
function wasRemoved(file: FileLines, quotes: Iterable<string>, wasShown: (text: string) => boolean): boolean {
  const text = `${withLineFeeds(file.text)}\n`;
  const isRemoved = (quote: string): boolean => wasShown(quote) && occurrences(text, quote, 1).length === 0;
  for (const quote of quotes) if (hasText(quote) && isRemoved(withoutBlankEnds(quote))) return true;
  return false;
}

/** Whether a line of the old text stands elsewhere exactly as sent, so that the model may have quoted that place. */
function hasLineElsewhere(file: FileLines, oldText: string, { first, last }: Place): boolean {
  const misindented = new Set(linesOf(oldText).filter(hasWord));
  for (const line of file.lines.slice(first, last + 1)) misindented.delete(line);
  return file.lines.some((line) => misindented.has(line));
}

function isWithin(inner: Match, outer: Match): boolean {
  const startsInside = inner.first > outer.first || (inner.first === outer.first && inner.before >= outer.before);
  const endsInside = inner.last < outer.last || (inner.last === outer.last && inner.after >= outer.after);
  return startsInside && endsInside;
}

/** The matches of the new text, except those inside the old text's match, where a deletion's new text always is. */
function placesOfNewText(file: FileLines, newText: string, oldPlace: Match): Match[] {
  if (!hasWord(newText)) return [];
  return file.matchesOf(newText).filter((match) => !isWithin(match, oldPlace) && !file.cutsWord(match));
}

/**
 * For an old text that matches nowhere, finds the place where the edit has already been made. A model that is told so
 * moves on, so the evidence must be strong: the new text is there once, line for line, an unchanged line confirms the
 * place, and the removed lines are gone.
 */
function appliedPlace(file: FileLines, texts: Texts): Place | undefined {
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
