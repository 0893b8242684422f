// Finds the lines that stand at the margin on purpose, so that a shift would change what they mean.
import { indentOf, isBlank } from "./lines.ts";

const HERE_DOCUMENT = /<<-? ?["']?(\w+)/g;
/** What can hold a line break: Python's strings, Java's text blocks, and templates. */
const QUOTE = /"""|'''|`/g;

const isAtMargin = (line: string): boolean => !isBlank(line) && indentOf(line) === "";

/** The indexes of the lines that end a here-document, or that leave the indentation of the string that they are in. */
export function pinnedLines(lines: readonly string[]): Set<number> {
  const pinned = new Set<number>();
  const endings = new Set<string | undefined>();
  let open: { quote: string; at: number } | undefined;
  for (const [at, line] of lines.entries()) {
    if (endings.delete(line)) pinned.add(at);
    for (const [, ending] of line.matchAll(HERE_DOCUMENT)) endings.add(ending);
    for (const [quote] of line.matchAll(QUOTE)) {
      if (!open) open = { quote, at };
      else if (quote === open.quote) {
        // A string that opens at the margin may have lost its indentation along with the rest.
        if (open.at < at && !isAtMargin(lines[open.at] as string))
          for (let inner = open.at + 1; inner <= at; inner++) if (isAtMargin(lines[inner] as string)) pinned.add(inner);
        open = undefined;
      }
    }
  }
  return pinned;
}
