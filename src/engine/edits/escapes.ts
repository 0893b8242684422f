// Undoes escapes that a model has doubled, as when it sends `\n` for a line break.
import type { Texts } from "./diff.ts";
import { linesOf } from "./text.ts";

/** An edit as it may have been meant. */
export interface Reading extends Texts {
  /** A backslash in the new text may be meant as it stands, so this reading finds a place but is never applied. */
  isDoubtful?: boolean;
}

type Kind = "break" | "tab" | "quote" | "backslash" | "unicode" | "other";

const ESCAPE = /\\(?:r\\n|u[0-9a-fA-F]{4}|[\s\S]|$)/g;
const MEANINGS: Readonly<Record<string, readonly [Kind, string]>> = {
  "\\n": ["break", "\n"],
  "\\r\\n": ["break", "\r\n"],
  "\\t": ["tab", "\t"],
  '\\"': ["quote", '"'],
  "\\'": ["quote", "'"],
  "\\\\": ["backslash", "\\"],
};
/** `\n` or `\t` as regular expressions and Windows paths have them. */
const MEANT_AS_WRITTEN = /\/\\[nt]\/(?![/*])|\[\^?\\[nt]\]|\[\^\\[nt]|(?<!\\)\\[nt][+?]|\b[A-Za-z]:\\[nt]\w/;
/** Triple quotes and apostrophes, which are passed over, and strings, each with its closing quote if it has one. */
const STRINGS = /"""|'''|```|(?<=\w\w)'(?=\w)|"(?:[^"\\]|\\.)*("?)|'(?:[^'\\]|\\.)*('?)|`[^`]*(`?)/g;

function meaningOf(found: string): readonly [Kind, string] {
  if (found.length === 6) return ["unicode", String.fromCharCode(Number.parseInt(found.slice(2), 16))];
  return MEANINGS[found] ?? ["other", found];
}

function kindsIn(text: string): Set<Kind> {
  return new Set(text.match(ESCAPE)?.map((found) => meaningOf(found)[0]));
}

function decode(text: string, kinds: ReadonlySet<Kind>): string {
  return text.replace(ESCAPE, (found) => (kinds.has(meaningOf(found)[0]) ? meaningOf(found)[1] : found));
}

function endsInString(line: string): boolean {
  return [...line.matchAll(STRINGS)].some(([, ...closers]) => closers.includes(""));
}

function hasBareQuote(text: string): boolean {
  const rest = text.replace(ESCAPE, "");
  return ['"', "'"].some((quote) => text.includes(`\\${quote}`) && rest.includes(quote));
}

/** `doubled` are the kinds of escape that the old text shows to be doubled, if it matches without them. */
function readingWith(doubled: ReadonlySet<Kind>, sent: Reading): Reading {
  const oldText = decode(sent.oldText, doubled);
  const kinds = new Set(doubled);
  // Whoever escapes line breaks, and leaves no quote bare, is writing a JSON string.
  if (doubled.has("break")) {
    kinds.add("tab");
    const both = sent.oldText + sent.newText;
    if (both.includes('\\"') && !hasBareQuote(both)) kinds.add("quote").add("backslash");
  }
  const newText = decode(sent.newText, kinds);

  const used = kindsIn(sent.newText);
  const isDecoded = (kind: Kind): boolean => used.has(kind) && kinds.has(kind);
  const hasRealLines = sent.oldText.includes("\n") && !kinds.has("break");
  const isKnown = (kind: Kind): boolean =>
    kinds.has(kind) || (hasRealLines && kind !== "backslash" && !kinds.has("backslash"));
  const oldLines = new Set(linesOf(oldText));
  const written = linesOf(newText).filter((line) => !oldLines.has(line));
  // That the old text is escaped does not prove that the new one is. Each escape must look doubled where it stands.
  const isDoubtful =
    ![...used].every(isKnown) ||
    (kinds.has("break") && sent.newText.includes("\n") && newText !== sent.newText) ||
    (isDecoded("backslash") && !isDecoded("break") && !isDecoded("quote")) ||
    (isDecoded("quote") && hasBareQuote(sent.newText)) ||
    (isDecoded("break") && written.some(endsInString)) ||
    (isDecoded("tab") && written.some((line) => line.trimStart().includes("\t"))) ||
    ((isDecoded("break") || isDecoded("tab")) && MEANT_AS_WRITTEN.test(sent.newText));
  return { oldText, newText, isDoubtful };
}

/**
 * The edit as sent, then with all of its escapes undone, then with each kind alone. Doubled backslashes alone prove
 * nothing: they are how most languages write one.
 */
export function readingsOf(sent: Reading): Reading[] {
  const kinds = [...kindsIn(sent.oldText)].filter((kind) => kind !== "other");
  const alone = kinds.filter((kind) => kind !== "backslash").map((kind) => [kind]);
  const choices = kinds.length > 1 ? [kinds, ...alone] : alone;
  return [sent, ...choices.map((doubled) => readingWith(new Set(doubled), sent))];
}
