// Rewrites an edit for the one place that it matches. The old text and the unchanged lines are taken from the file, and
// added lines get the file's indentation. A line's depth is its indentation, and a line "at the margin" has none.
import { addedLines, diffLines, type Hunk, type LineDiff, removedLines, type Texts } from "./diff.ts";
import { type Alignment, isSameLine, type Pair } from "./match.ts";
import { indentOf, isBlank } from "./text.ts";

/** The indentation of line `at` of the old text, as it was sent and as the file has it. */
interface Indent {
  at: number;
  sent: string;
  actual: string;
}

/** The start of a here-document or of a string of several lines, whose lines may have to stay at the margin. */
const OPENS_LITERAL = /<<[-~]? ?["'\\]?[A-Z_a-z]|"""|'''|^[^`]*`[^`]*$/;

/** Every indentation of up to 40 spaces or tabs. */
const INDENTS = [...Array(41).keys()].flatMap((depth) => [" ".repeat(depth), "\t".repeat(depth)]);

const isWrong = ({ sent, actual }: Indent): boolean => sent !== actual;
const isAtMargin = (line: string | undefined): boolean => line !== undefined && !isBlank(line) && indentOf(line) === "";
const widthOf = (indent: string): number => indent.replaceAll("\t", "    ").length;

function indentsOf({ pairs, before }: Alignment): Indent[] {
  return pairs.flatMap(({ at, sent: [sent = ""], actual: [actual = ""] }) =>
    isBlank(sent) || (at === 0 && before !== "") ? [] : { at, sent: indentOf(sent), actual: indentOf(actual) },
  );
}

/** Whether lines are nested alike on both sides: equally deep in the old text if and only if they are in the file. */
function keepsNesting(indents: readonly Indent[]): boolean {
  const sorted = indents.toSorted((a, b) => widthOf(a.sent) - widthOf(b.sent));
  return sorted.every(({ sent, actual }, at) => {
    const previous = sorted[at - 1];
    if (!previous) return true;
    return sent === previous.sent ? actual === previous.actual : widthOf(actual) > widthOf(previous.actual);
  });
}

/**
 * Whether one sent depth may stand for two in the file, as when halving turns both 3 and 4 spaces into 2. The sign of it
 * is that no single shift, and no single factor, turns the sent depths into the file's.
 */
function mayBeRounded(indents: readonly Indent[]): boolean {
  const inSpaces = indents.filter(({ sent, actual }) => sent !== "" && !`${sent}${actual}`.includes("\t"));
  const shifts = new Set(inSpaces.map(({ sent, actual }) => actual.length - sent.length));
  const factors = new Set(inSpaces.map(({ sent, actual }) => actual.length / sent.length));
  return shifts.size > 1 && factors.size > 1;
}

/**
 * For an old text that was sent with its indentation removed: whether an added line may be meant at the depth that it
 * was sent with. That is so for an unindented line, unless it replaces one, and for a block after a blank line, such as
 * a new method.
 */
function mayMeanSentDepth(diff: LineDiff): boolean {
  const { oldLines, newLines, hunks } = diff;
  const isInPlace = ({ removed, added }: Hunk): boolean =>
    added.every((at, offset) => !isAtMargin(newLines[at]) || isAtMargin(oldLines[removed[offset] ?? -1]));
  const added = addedLines(diff);
  const opening = added.findIndex((line) => OPENS_LITERAL.test(line));
  const startsBlock = ({ added }: Hunk): boolean =>
    added.some((at) => at !== added.at(-1) && isBlank(newLines[at] as string) && !isBlank(newLines[at + 1] as string));
  return (
    !hunks.every(isInPlace) || hunks.some(startsBlock) || (opening >= 0 && added.slice(opening + 1).some(isAtMargin))
  );
}

/** Whether the edit moves or re-indents a line. It may then be giving it the very depth that it needs in the file. */
function movesLines(diff: LineDiff): boolean {
  const removed = new Set(removedLines(diff).map((line) => line.trim()));
  return addedLines(diff).some((line) => !isBlank(line) && removed.has(line.trim()));
}

/**
 * Whether the new text has the same wrong indentation as the old, and is not already at the file's depth. It has if it
 * keeps a wrongly indented line, or if each change starts at the depth of the lines that it replaces.
 */
function repeatsMistake(indents: readonly Indent[], { oldLines, newLines, kept, hunks }: LineDiff): boolean {
  if (indents.some((indent) => isWrong(indent) && kept.has(indent.at) && (indent.at > 0 || indent.sent !== "")))
    return true;
  const firstText = (lines: readonly string[], indexes: readonly number[]): string | undefined =>
    indexes.map((at) => lines[at] as string).find((line) => !isBlank(line));
  return hunks.every(({ removed, added }) => {
    const [oldLine, newLine] = [firstText(oldLines, removed), firstText(newLines, added)];
    return newLine === undefined || (oldLine !== undefined && indentOf(oldLine) === indentOf(newLine));
  });
}

/** Maps each indentation in the new text to the file's. Gives `undefined` if the old text does not show how. */
function depthsShownBy(indents: readonly Indent[], diff: LineDiff): Map<string, string> | undefined {
  if (movesLines(diff) || !repeatsMistake(indents, diff)) return undefined;
  const depths = new Map(indents.map(({ sent, actual }) => [sent, actual]));
  if (keepsNesting(indents)) {
    // With no known depth, the edit can still remove lines, but not add any.
    if (mayBeRounded(indents)) return new Map();
    return depths.get("") && mayMeanSentDepth(diff) ? undefined : depths;
  }
  // The model has the structure wrong. The edit is still clear if it only keeps those lines, and adds none beside them.
  const wrong = indents.filter(isWrong);
  for (const { sent } of wrong) depths.delete(sent);
  return wrong.every(({ at }) => diff.kept.has(at)) ? depths : undefined;
}

/** For an old text that is indented as the file is, except that it may start after its first line's indentation. */
function withFirstIndent(indents: readonly Indent[], diff: LineDiff): readonly string[] | undefined {
  const [first] = indents;
  const [firstNew = "", ...rest] = diff.newLines;
  if (!first || !isWrong(first)) return diff.newLines;
  // A single line may just as well have had its indentation removed, along with that of the new text.
  if (indents.length === 1 && mayMeanSentDepth(diff)) return undefined;
  if ((diff.kept.get(0) ?? 0) > 0 || indentOf(firstNew) !== "") return undefined;
  return [firstNew && first.actual + firstNew, ...rest];
}

/** Whether every line is indented as in the file. An old text may start after its first line's indentation. */
export function isIndentedAsFile(alignment: Alignment): boolean {
  return indentsOf(alignment).every(({ at, sent, actual }) => sent === actual || (at === 0 && sent === ""));
}

/** The new text's lines, with the added ones at the file's indentation. Gives nothing if that is in doubt. */
function reindent(alignment: Alignment, diff: LineDiff): readonly string[] | undefined {
  const indents = indentsOf(alignment);
  if (isIndentedAsFile(alignment)) return withFirstIndent(indents, diff);
  // A single line at another depth is too often a different line, such as the same statement in the next function.
  if (diff.oldLines.filter((line) => !isBlank(line)).length < 2) return undefined;
  const depths = depthsShownBy(indents, diff);
  if (!depths) return undefined;

  const lines = [...diff.newLines];
  for (const at of diff.hunks.flatMap(({ added }) => added)) {
    const line = lines[at] as string;
    if (line === "" || (at === 0 && alignment.before !== "")) continue;
    const actual = depths.get(indentOf(line));
    if (actual === undefined && !isBlank(line)) return undefined;
    lines[at] = (actual ?? "") + line.trimStart();
  }
  return lines;
}

/** The lines as one text, at each indentation that they might have. */
export function* atEveryDepth(lines: readonly string[]): Generator<string> {
  const indents = lines.filter((line) => !isBlank(line)).map((line) => indentOf(line).length);
  const margin = indents.reduce((a, b) => Math.min(a, b), Infinity);
  for (const other of INDENTS)
    yield lines.map((line) => `${isBlank(line) ? line : other + line.slice(margin)}\n`).join("");
}

const trailingSpaceOf = (line: string): string => line.slice(line.trimEnd().length).replace("\r", "");
const backslashesIn = (lines: readonly string[]): number => lines.join("").split("\\").length - 1;

/** An old text that starts or ends inside a line of the file must leave the rest of that line where it is. */
function keepsEdges({ before }: Alignment, { oldLines, newLines, kept }: LineDiff): boolean {
  const [first = "", last = ""] = [oldLines[0], oldLines.at(-1)];
  if (last !== "" && isBlank(last) && kept.get(oldLines.length - 1) !== newLines.length - 1) return false;
  if (before === "") return true;
  if (isBlank(first)) return isBlank(newLines[0] as string);
  return [...kept].every(([from, to]) => (from === 0) === (to === 0));
}

/** Whether the edit neither changes nor copies a line that is misquoted beyond its outer white space. */
function onlyKeepsMisquotes({ pairs }: Alignment, diff: LineDiff): boolean {
  const misquoted = pairs.filter((pair) => !isSameLine(pair));
  const added = addedLines(diff);
  // A model that has miscounted backslashes in one line may have done so in the lines that it adds.
  if (backslashesIn(added) > 0 && misquoted.some(({ sent, actual }) => backslashesIn(sent) !== backslashesIn(actual)))
    return false;
  const changed = new Set([...removedLines(diff), ...added].filter((line) => !isBlank(line)));
  return misquoted.every(({ at, sent }) => {
    const start = diff.kept.get(at) ?? Number.NaN;
    return sent.every((line, offset) => diff.kept.get(at + offset) === start + offset && !changed.has(line));
  });
}

/** Removes trailing space from the new lines, if the model also added it to old lines that have none in the file. */
function withoutStraySpace(lines: readonly string[], pairs: readonly Pair[]): string[] {
  const stray = new Set<string>();
  for (const pair of pairs.filter(isSameLine)) {
    const [sent = "", actual = ""] = [pair.sent[0], pair.actual[0]];
    if (!isBlank(sent) && !trailingSpaceOf(actual)) stray.add(trailingSpaceOf(sent));
  }
  return lines.map((line) => (stray.has(trailingSpaceOf(line)) ? line.trimEnd() : line));
}

/** The old text left out a blank line before its line `at`. Gives the line of the new text before which it belongs. */
function placeOfBlankLine(at: number, { newLines, kept, keptInNew }: LineDiff): number | undefined {
  const [before, after] = [kept.get(at - 1), kept.get(at)];
  if (before !== undefined && after !== undefined) return after === before + 1 ? after : undefined;
  if (before === undefined && after === undefined) return undefined;
  const neighbour = before === undefined ? (after as number) - 1 : before + 1;
  const isNewText = !keptInNew.has(neighbour) && !isBlank(newLines[neighbour] ?? "");
  return isNewText ? (after ?? neighbour) : undefined;
}

/** Rewrites an edit so that it matches the file exactly, unless the result that the model wants is in doubt. */
export function rewriteEdit(alignment: Alignment, sent: Texts): Texts | undefined {
  const { actual: oldText, pairs, carriageReturn } = alignment;
  const diff = diffLines(sent);
  const indented = keepsEdges(alignment, diff) && onlyKeepsMisquotes(alignment, diff) && reindent(alignment, diff);
  if (!indented) return undefined;

  // For each line of the new text, the lines that it becomes in the file, with their carriage returns.
  const results = withoutStraySpace(indented, pairs).map((line) => [line + carriageReturn]);
  for (const at of diff.keptInNew) results[at] = [];
  const blankLines = results.map((): string[] => []);
  const lastPair = pairs.findLast(({ actual }) => actual.length > 0);
  for (const pair of pairs) {
    const actual = pair === lastPair ? pair.actual.with(-1, pair.actual.at(-1) + carriageReturn) : pair.actual;
    const isLeftOut = pair.sent.length === 0;
    const at = isLeftOut ? placeOfBlankLine(pair.at, diff) : diff.kept.get(pair.at);
    if (at !== undefined) (isLeftOut ? blankLines : results)[at]?.push(...actual);
    else if (isLeftOut) return undefined;
  }
  const newText = results.flatMap((lines, at) => [...(blankLines[at] ?? []), ...lines]).join("\n");
  return { oldText, newText: newText.replace(/\r$/, "") };
}
