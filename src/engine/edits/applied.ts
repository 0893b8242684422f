import type { Reading } from "./escapes.ts";
import { type FileLines, indentOf, isBlank, linesOf, type Match, type Place, withoutSpace } from "./lines.ts";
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
    const place = matches.find(
      (match) =>
        (isTelling || places.some((other) => overlap(match, other)) || isLeftByEdit(file, match, reading)) &&
        !file.cutsWord(match) &&
        holds(
          withoutSpace(
            file.text.slice(
              file.startOf(Math.max(0, match.first - 1)),
              file.endOf(Math.min(file.lines.length - 1, match.last + 1)),
            ),
          ),
          written,
        ),
    );
    if (place) return { fault: "applied", places: [place], quoted: reading.newText };
  }
  return undefined;
}
