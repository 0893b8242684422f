// Gives the new text the very change that made the old text match, or nothing where that is not certain.
import { type Alignment, isSameLine, type Pair } from "./align.ts";
import { type Reindent, unchanged } from "./indentation.ts";
import { keptLines } from "./kept-lines.ts";
import { indentOf, isBlank } from "./lines.ts";
import { pinnedLines } from "./literals.ts";

export interface Texts {
  oldText: string;
  newText: string;
}

/** An edit's lines, and which of them it keeps. */
interface Diff {
  sent: readonly string[];
  written: readonly string[];
  kept: Map<number, number>;
  /** The indexes of the kept lines in `written`. */
  targets: Set<number>;
}

const firstIndent = (lines: readonly string[]): string => indentOf(lines.find((line) => !isBlank(line)) ?? "");
const trailOf = (line: string): string => line.slice(line.trimEnd().length).replace("\r", "");

function isMisindented({ at, sent: [sent = ""], own: [own = ""] }: Pair, { skipsFirst }: Reindent): boolean {
  return !isBlank(sent) && !(at === 0 && skipsFirst) && indentOf(sent) !== indentOf(own);
}

/** A line that is written beside a misindented one may share its mistake. */
function followsWrongIndent(pairs: readonly Pair[], reindent: Reindent, { written, kept, targets }: Diff): boolean {
  const wrong = pairs.filter((pair) => isMisindented(pair, reindent));
  const right = pairs.filter(
    (pair) => !isMisindented(pair, reindent) && !isBlank(pair.sent[0] ?? "") && !(pair.at === 0 && isInLine(pair)),
  );
  const indentsOf = (some: readonly Pair[]): Set<string> => new Set(some.map(({ sent }) => firstIndent(sent)));
  const [wrongIndents, rightIndents] = [indentsOf(wrong), indentsOf(right)];
  const wrongTargets = new Set(wrong.flatMap(({ at, sent }) => sent.map((_, offset) => kept.get(at + offset))));
  const isUnfounded = (run: readonly string[]): boolean =>
    run.length > 0 && (!rightIndents.has(firstIndent(run)) || run.some((line) => wrongIndents.has(indentOf(line))));

  let run: string[] = [];
  let isAfterWrong = false;
  for (const [index, line] of written.entries()) {
    if (isBlank(line) || (index === 0 && reindent.skipsFirst && !targets.has(0))) continue;
    if (!targets.has(index)) run.push(line);
    else if ((isAfterWrong || wrongTargets.has(index)) && isUnfounded(run)) return true;
    else [run, isAfterWrong] = [[], wrongTargets.has(index)];
  }
  return isAfterWrong && isUnfounded(run);
}

const isInLine = ({ sent, own }: Pair): boolean => firstIndent(sent) !== firstIndent(own);

/** The model may have misquoted the indentation and then written the right one, which must not be shifted again. */
function isIndentedAlready(own: readonly string[], { sent, written, kept }: Diff): boolean {
  const isAnchored =
    firstIndent(written) === firstIndent(sent) || [...kept.keys()].some((at) => !isBlank(sent[at] as string));
  return !isAnchored && !written.every(isBlank) && firstIndent(written) === firstIndent(own);
}

/** Whether every copy of the pair's lines is left as it is, in one piece. */
function isLeftAlone({ at, sent }: Pair, { kept }: Diff, changed: ReadonlySet<string>): boolean {
  const target = kept.get(at) ?? Number.NaN;
  return sent.every(
    (line, offset) => kept.get(at + offset) === target + offset && (isBlank(line) || !changed.has(line)),
  );
}

/** Where in the new text a blank line goes that the old text left out, before its line `at`. */
function gapTarget(at: number, { written, kept, targets }: Diff): number | undefined {
  const [before, after] = [kept.get(at - 1), kept.get(at)];
  if (before !== undefined && after !== undefined) return after === before + 1 ? after : undefined;
  const replacement = before === undefined ? (after ?? 0) - 1 : before + 1;
  if (targets.has(replacement) || isBlank(written[replacement] ?? "")) return undefined;
  return after ?? replacement;
}

function diffOf(sent: readonly string[], written: readonly string[], { skipsFirst }: Reindent): Diff {
  const kept = keptLines(sent, written);
  // A line that moves to or from the start needs other indentation than the file's own line has.
  if (skipsFirst) for (const [from, to] of kept) if ((from === 0) !== (to === 0)) kept.delete(from);
  return { sent, written, kept, targets: new Set(kept.values()) };
}

/** Without a `uniform` change of indentation, each line that is indented otherwise counts as misquoted. */
export function carryOver(alignment: Alignment, written: readonly string[], uniform?: Reindent): Texts | undefined {
  const { pairs, carriageReturn, startsInLine } = alignment;
  const sent = pairs.flatMap((pair) => pair.sent);
  const [first = "", last = ""] = [sent[0], sent.at(-1)];
  const reindent = uniform ?? { apply: unchanged, skipsFirst: !isBlank(first) && indentOf(first) === "" };
  const diff = diffOf(sent, written, reindent);
  const { kept, targets } = diff;
  // A break at either end stands for the edge of a line of the file, whose text the edit must not run into.
  if (isBlank(first) && startsInLine && !isBlank(written[0] as string)) return undefined;
  if (last !== "" && isBlank(last) && kept.get(sent.length - 1) !== written.length - 1) return undefined;
  const ownLines = alignment.own.split("\n");
  if (!uniform && followsWrongIndent(pairs, reindent, diff)) return undefined;
  if (reindent.apply !== unchanged && isIndentedAlready(ownLines, diff)) return undefined;

  const changed = new Set([...sent.filter((_, at) => !kept.has(at)), ...written.filter((_, at) => !targets.has(at))]);
  const strayTrails = new Set(
    pairs
      .flatMap((pair) => (isSameLine(pair) && trailOf(pair.own[0] as string) === "" ? pair.sent : []))
      .map((line) => (isBlank(line) ? "" : trailOf(line))),
  );
  const pinned = pinnedLines(written);
  const results: string[][] = [];
  for (const [index, line] of written.entries()) {
    const trimmed = !isBlank(line) && strayTrails.has(trailOf(line)) ? line.trimEnd() : line;
    const isAsSent = line === "" || targets.has(index) || (index === 0 && reindent.skipsFirst);
    const result = isAsSent ? trimmed : (reindent.apply(trimmed) ?? (isBlank(line) ? "" : undefined));
    if (result === undefined || (pinned.has(index) && result !== trimmed)) return undefined;
    results.push(targets.has(index) ? [] : [result + carriageReturn]);
  }

  const skipped = reindent.skipsFirst ? indentOf(ownLines[0] as string).length : 0;
  const gaps = results.map((): string[] => []);
  let ownCount = 0;
  for (const pair of pairs) {
    const own = pair.own.map((line) => {
      ownCount++;
      return line.slice(ownCount === 1 ? skipped : 0) + (ownCount === ownLines.length ? carriageReturn : "");
    });
    const isMisquoted = !isSameLine(pair) || (!uniform && isMisindented(pair, reindent));
    if (isMisquoted && !isLeftAlone(pair, diff, changed)) return undefined;
    const target = pair.sent.length === 0 ? gapTarget(pair.at, diff) : kept.get(pair.at);
    if (target !== undefined) (pair.sent.length === 0 ? gaps : results)[target]?.push(...own);
    else if (isMisquoted) return undefined;
  }
  const newText = results.flatMap((lines, index) => [...(gaps[index] ?? []), ...lines]).join("\n");
  return { oldText: alignment.own.slice(skipped), newText: newText.replace(/\r$/, "") };
}
