import { closingQuote } from "../../util/quotes.ts";

export type Path = readonly (string | number)[];

export interface JsonEdit {
  path: Path;
  /** The new value as JSON text, or `undefined` to remove the member or item. */
  text: string | undefined;
}

export function setTo(path: Path, value: unknown): JsonEdit {
  return { path, text: JSON.stringify(value) };
}

interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Where the member or item that goes on at `from` ends: at its container's next comma or closing bracket. */
function endOfMember(document: string, from: number): number {
  let depth = 0;
  for (let at = from; at < document.length; at++) {
    const character = document[at];
    if (character === '"') at = closingQuote(document, at);
    else if (character === "{" || character === "[") depth++;
    else if (character === "," ? depth === 0 : (character === "}" || character === "]") && depth-- === 0) return at;
  }
  return document.length;
}

function keyAt(document: string, start: number): { key: string; valueStart: number } {
  const colon = document.indexOf(":", closingQuote(document, document.indexOf('"', start)));
  return { key: JSON.parse(document.slice(start, colon)), valueStart: colon + 1 };
}

/** Walks once through the object or array that opens next, adding to `splices`. Gives the place after its end. */
function walk(document: string, from: number, edits: readonly JsonEdit[], depth: number, splices: Splice[]): number {
  const editsByKey = Map.groupBy(edits, ({ path }) => path[depth]);
  let end = from;
  while (document[end]?.trim() === "") end++;
  const isObject = document[end] === "{";
  if (!isObject && document[end] !== "[") throw new Error("an edit's path leads through a plain value");
  let kept = 0;
  for (let index = 0; index === 0 || document[end] === ","; index++) {
    const start = end + 1;
    const { key, valueStart } = isObject ? keyAt(document, start) : { key: index, valueStart: start };
    const inner = editsByKey.get(key);
    const own = inner?.find(({ path }) => path.length === depth + 1);
    end = endOfMember(document, inner && !own ? walk(document, valueStart, inner, depth + 1, splices) : valueStart);
    if (own && own.text === undefined) {
      // One comma goes with it: the one before it, or if nothing is left there, the one after.
      const commaAfter = kept === 0 && document[end] === ",";
      splices.push({ start: kept > 0 ? start - 1 : start, end: commaAfter ? end + 1 : end, text: "" });
      continue;
    }
    if (own?.text !== undefined) splices.push({ start: valueStart, end, text: own.text });
    kept++;
  }
  return end + 1;
}

/**
 * Changes values that exist in a document known to be JSON, and keeps every other character. Parsing and writing it
 * again would round long numbers and reorder numeric keys, and the provider's prompt cache would miss.
 */
export function editJson(document: string, edits: readonly JsonEdit[]): string {
  const splices: Splice[] = [];
  walk(document, 0, edits, 0, splices);
  const pieces = splices.map(({ start, text }, at) => document.slice(splices[at - 1]?.end ?? 0, start) + text);
  return pieces.join("") + document.slice(splices.at(-1)?.end ?? 0);
}
