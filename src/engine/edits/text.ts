// Small text functions for edits. Every hook run loads this file; the rest of the folder loads only when it is needed.

export const linesOf = (text: string): string[] => text.split(/\r?\n/);
export const withLineFeeds = (text: string): string => text.replaceAll("\r\n", "\n");
export const isBlank = (line: string): boolean => line.trim() === "";
export const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);
export const hasWord = (line: string): boolean => /[\p{L}\p{N}]/u.test(line);
export const withoutByteOrderMark = (text: string): string => text.replace(/^\ufeff/, "");

/** The number that a host's read tool, or one of our messages, puts before a line. */
export const LINE_NUMBER = /^ *\d+(?:[\t→|]|: ?| {2})/;

export const straightQuotes = (text: string): string => text.replace(/[‘’‚‛]/g, "'").replace(/[“”„‟]/g, '"');

export const straightPunctuation = (text: string): string =>
  straightQuotes(text)
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g, " ");

const PROBE_LENGTH = 32;

/** Knuth-Morris-Pratt's table: for each prefix of `part`, the length of the longest shorter prefix that it ends in. */
export function bordersOf(part: string): Int32Array {
  const borders = new Int32Array(part.length);
  for (let at = 1, length = 0; at < part.length; at++) {
    while (length > 0 && part[at] !== part[length]) length = borders[length - 1] as number;
    if (part[at] === part[length]) length++;
    borders[at] = length;
  }
  return borders;
}

/**
 * The first `most` offsets of `part` in `text`, overlaps included. This uses Knuth-Morris-Pratt, because `indexOf` with
 * a long part is quadratic on a file of equal lines. `indexOf` only skips ahead to the part's first characters.
 */
export function occurrences(text: string, part: string, most: number): number[] {
  const found: number[] = [];
  if (part === "") return found;
  const probe = part.slice(0, PROBE_LENGTH);
  const borders = bordersOf(part);
  for (let at = 0, length = 0; at < text.length && found.length < most; at++) {
    if (length === 0) at = text.indexOf(probe, at);
    if (at < 0) break;
    const code = text.charCodeAt(at);
    while (length > 0 && code !== part.charCodeAt(length)) length = borders[length - 1] as number;
    if (code === part.charCodeAt(length)) length++;
    if (length < part.length) continue;
    found.push(at + 1 - length);
    length = borders[length - 1] as number;
  }
  return found;
}
