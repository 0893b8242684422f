// Rewrites an edit for the one place that it fits: the old text and the kept lines become the file's own.
import { type Alignment, isSameLine, type Pair } from "./align.ts";
import { addedLines, diffLines, type LineDiff, removedLines, type Texts } from "./diff.ts";
import { reindent } from "./indentation.ts";
import { isBlank } from "./lines.ts";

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

/** Lines that differ from the file's in more than the space around them must be kept whole, and not be copied. */
function onlyKeepsMisquotes({ pairs }: Alignment, diff: LineDiff): boolean {
  const misquoted = pairs.filter((pair) => !isSameLine(pair));
  const added = addedLines(diff);
  // A model that has miscounted backslashes in one line may have done so in the lines that it adds.
  if (backslashesIn(added) > 0 && misquoted.some(({ sent, own }) => backslashesIn(sent) !== backslashesIn(own)))
    return false;
  const changed = new Set([...removedLines(diff), ...added].filter((line) => !isBlank(line)));
  return misquoted.every(({ at, sent }) => {
    const start = diff.kept.get(at) ?? Number.NaN;
    return sent.every((line, offset) => diff.kept.get(at + offset) === start + offset && !changed.has(line));
  });
}

/** Takes off the trailing space that the model has also put on lines of the old text, where the file has none. */
function withoutStraySpace(lines: readonly string[], pairs: readonly Pair[]): string[] {
  const stray = new Set(
    pairs
      .filter((pair) => isSameLine(pair) && !isBlank(pair.sent[0] as string) && !trailingSpaceOf(pair.own[0] as string))
      .map(({ sent }) => trailingSpaceOf(sent[0] as string)),
  );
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

/** Gives nothing where the file that the model wants is in doubt. */
export function rewriteEdit(alignment: Alignment, sent: Texts): Texts | undefined {
  const { own: oldText, pairs, carriageReturn } = alignment;
  const diff = diffLines(sent);
  const indented = keepsEdges(alignment, diff) && onlyKeepsMisquotes(alignment, diff) && reindent(alignment, diff);
  if (!indented) return undefined;

  // For each line of the new text, the lines that it becomes in the file, with their carriage returns.
  const results = withoutStraySpace(indented, pairs).map((line) => [line + carriageReturn]);
  for (const at of diff.keptInNew) results[at] = [];
  const blankLines = results.map((): string[] => []);
  const lastPair = pairs.findLast(({ own }) => own.length > 0);
  for (const pair of pairs) {
    const own = pair === lastPair ? pair.own.with(-1, pair.own.at(-1) + carriageReturn) : pair.own;
    const isLeftOut = pair.sent.length === 0;
    const at = isLeftOut ? placeOfBlankLine(pair.at, diff) : diff.kept.get(pair.at);
    if (at !== undefined) (isLeftOut ? blankLines : results)[at]?.push(...own);
    else if (isLeftOut) return undefined;
  }
  const newText = results.flatMap((lines, at) => [...(blankLines[at] ?? []), ...lines]).join("\n");
  return { oldText, newText: newText.replace(/\r$/, "") };
}
