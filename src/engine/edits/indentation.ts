import type { Alignment } from "./align.ts";
import { type FileLines, indentOf, isBlank } from "./lines.ts";

/** A line's indentation as it was sent, and as the file has it. */
type Indents = readonly [sent: string, own: string];

/** One change of indentation that turns every line of the old text into the file's. */
export interface Reindent {
  /** Gives `undefined` for a line to which the change cannot be made. */
  apply(line: string): string | undefined;
  /** The old text starts after its first line's indentation, so that line takes no part. */
  skipsFirst: boolean;
}

/** The usual one comes first. */
const TAB_WIDTHS = [4, 2, 8, 3];
/** The single space that lines up the stars of a block comment. */
const COMMENT_LINE = /^\s* \*/;

export const unchanged = (line: string): string => line;

function byPrefix(indents: readonly Indents[]): Reindent["apply"] | undefined {
  const [sent = "", own = ""] = indents[0] ?? [];
  const added = own.slice(0, Math.max(0, own.length - sent.length));
  const removed = sent.slice(0, Math.max(0, sent.length - own.length));
  const apply = (line: string): string | undefined =>
    line.startsWith(removed) ? added + line.slice(removed.length) : undefined;
  return indents.every(([from, to]) => apply(from) === to) ? apply : undefined;
}

function columnsOf(indent: string, width: number): number {
  return [...indent].reduce((columns, space) => columns + (space === "\t" ? width - (columns % width) : 1), 0);
}

function shiftAt(indents: readonly Indents[], width: number): number | undefined {
  const shifts = new Set(indents.map(([sent, own]) => columnsOf(own, width) - columnsOf(sent, width)));
  const [shift] = shifts;
  return shifts.size === 1 && (shift as number) % width === 0 ? shift : undefined;
}

function byTabs(indents: readonly Indents[], width: number, shift: number): Reindent["apply"] {
  const known = new Map(indents);
  const usesTabs = indents.some(([, own]) => own.includes("\t"));
  return (line) => {
    const indent = indentOf(line);
    const rest = line.slice(indent.length);
    if (known.has(indent)) return known.get(indent) + rest;
    const columns = columnsOf(indent, width) + shift;
    if (columns < 0) return undefined;
    if (!usesTabs) return " ".repeat(columns) + rest;
    const spaces = columns % width;
    const isWhole = spaces === 0 || (spaces === 1 && COMMENT_LINE.test(line));
    return isWhole ? "\t".repeat(Math.floor(columns / width)) + " ".repeat(spaces) + rest : undefined;
  };
}

/** Whether one side indents with tabs and the other with spaces. An old text with no indentation cannot tell. */
function swapsTabs(indents: readonly Indents[], written: readonly string[]): boolean {
  const own = indents.map(([, indent]) => indent).join("");
  const sent =
    indents.map(([indent]) => indent).join("") ||
    written.flatMap((line) => (isBlank(line) || /^ \*/.test(line) ? [] : indentOf(line))).join("");
  if (own === "" || sent === "") return false;
  return own.includes("\t") ? !sent.includes("\t") : !sent.includes(" ");
}

/** The step by which lines most often go deeper. */
function usualStep(lines: readonly string[]): number | undefined {
  const depths = lines.filter((line) => !isBlank(line)).map((line) => indentOf(line).length);
  const steps = depths.map((depth, at) => depth - (depths[at - 1] ?? depth)).filter((step) => step > 1);
  const counts = new Map<number, number>();
  for (const step of steps) counts.set(step, (counts.get(step) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Four spaces for two look like a shift where all old lines are equally deep, until the new text goes deeper. */
function isRescaled(indents: readonly Indents[], written: readonly string[], file: FileLines): boolean {
  const scales = new Set(indents.map(([sent, own]) => sent.length / own.length));
  const [scale] = scales;
  const step = scales.size === 1 && (scale === 2 || scale === 0.5) && usualStep(written);
  return step ? step === (usualStep(file.lines) ?? 0) * (scale as number) : false;
}

/**
 * The uniform changes that fit, of the simplest kind that has any. There are several only where the width of a tab is
 * not known. `written` is the new text.
 */
export function reindentsOf(
  { pairs, margin, startsInLine }: Alignment,
  written: readonly string[],
  file: FileLines,
): Reindent[] {
  const lines = pairs.filter(({ sent: [line = ""] }) => !isBlank(line));
  const all = lines.map(({ at, sent, own }): Indents => {
    return [indentOf(sent[0] as string), at === 0 ? margin : indentOf(own[0] as string)];
  });
  const maySkipFirst = lines[0]?.at === 0 && all[0]?.[0] === "";
  const rest = maySkipFirst ? all.slice(1) : all;
  if (rest.every(([sent, own]) => sent === own)) return [{ apply: unchanged, skipsFirst: maySkipFirst }];

  const skipsFirst = startsInLine && maySkipFirst;
  const shifted = byPrefix(all);
  const isShiftEnough = !swapsTabs(all, written) || all.some(([sent]) => sent !== "");
  if (shifted && isShiftEnough) return isRescaled(all, written, file) ? [] : [{ apply: shifted, skipsFirst }];
  if (!swapsTabs(all, written)) return [];

  const unshifted = TAB_WIDTHS.find((width) => shiftAt(all, width) === 0);
  if (unshifted) return [{ apply: byTabs(all, unshifted, 0), skipsFirst }];
  const fitting = (width: number): Reindent[] => {
    const shift = shiftAt(all, width);
    if (shift !== undefined) return [{ apply: byTabs(all, width, shift), skipsFirst }];
    return maySkipFirst && shiftAt(rest, width) === 0 ? [{ apply: byTabs(rest, width, 0), skipsFirst: true }] : [];
  };
  const usual = fitting(TAB_WIDTHS[0] as number);
  const isUsual = usual.some(({ apply }) => written.every((line) => isBlank(line) || apply(line) !== undefined));
  return isUsual ? usual : TAB_WIDTHS.flatMap(fitting);
}
