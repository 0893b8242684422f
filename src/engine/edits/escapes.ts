// Undoes escapes that a model has doubled, as when it sends `\n` for a line break.
import type { Texts } from "./diff.ts";
import { linesOf } from "./text.ts";

/** An edit as it may have been meant: as sent, or with some kinds of escape undone. */
export interface Variant extends Texts {
  /** Set if a backslash in the new text may be literal. The variant then only finds the place, and repairs nothing. */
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
/** Matches strings, and captures each one's closing quote. Triple quotes and apostrophes are only skipped. */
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

/** Reads an edit on the assumption that the model has doubled these kinds of escape in the old text. */
function variantWith(doubled: ReadonlySet<Kind>, sent: Variant): Variant {
  const oldText = decode(sent.oldText, doubled);
  const kinds = new Set(doubled);
  // A model that escapes line breaks and every quote is writing a JSON string, so its other escapes are doubled too.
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
  // An escaped old text does not prove that the new one is escaped. Each escape must look doubled where it stands.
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
 * The edit as sent, then with all its escapes undone, then with each kind undone alone. Backslashes are never undone
 * alone, because most languages write a literal one doubled.
 */
export function variantsOf(sent: Variant): Variant[] {
  const kinds = [...kindsIn(sent.oldText)].filter((kind) => kind !== "other");
  const alone = kinds.filter((kind) => kind !== "backslash").map((kind) => [kind]);
  const choices = kinds.length > 1 ? [kinds, ...alone] : alone;
  return [sent, ...choices.map((doubled) => variantWith(new Set(doubled), sent))];
}
