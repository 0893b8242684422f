import { closingQuote } from "./quotes.ts";

/** The text of one member or item. As in `JSON.parse`, the last of two equal keys stands. */
function childOf(container: string, wanted: string | number): string | undefined {
  let found: string | undefined;
  let key: string | number = 0;
  let start = 0;
  let depth = 0;
  for (let at = 0; at < container.length; at++) {
    const character = container[at];
    if (character === '"') at = closingQuote(container, at);
    else if (character === "{" || character === "[") start = ++depth === 1 ? at + 1 : start;
    else if (depth === 1 && character === ":") [key, start] = [JSON.parse(container.slice(start, at)), at + 1];
    else if (character === "," ? depth === 1 : (character === "}" || character === "]") && depth-- === 1) {
      if (key === wanted) found = container.slice(start, at).trim() || undefined;
      if (typeof key === "number") key++;
      start = at + 1;
    }
  }
  return found;
}

/** The text of the value at `keys`, as written, in a document known to be JSON. It builds no tree and never recurses. */
export function sourceAt(document: string, keys: readonly (string | number)[]): string | undefined {
  return keys.reduce<string | undefined>((container, key) => container && childOf(container, key), document);
}
