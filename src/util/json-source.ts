// Reads JSON text without parsing it: finds the source text of a value, and counts the values. Parsing a value and
// printing it again would round its numbers and drop its duplicate keys. jsonc-parser could do this, but it decodes
// every string that it passes, which is many times slower on a file's content or a long conversation.

/** The offsets of an object's member or a list's item, from just after a comma or bracket up to the next one. */
export interface Member {
  key: string | number;
  start: number;
  valueStart: number;
  end: number;
}

/**
 * The members of the first object or list that opens at or after `from`, in a document that is valid JSON. `enter` is
 * called at each nested object or list. If it reads that value itself, it returns the offset where the value closes, so
 * that it is not scanned twice.
 */
export function membersOf(
  document: string,
  from = 0,
  enter?: (key: Member["key"], opening: number) => number | undefined,
): Member[] {
  const members: Member[] = [];
  let key: string | undefined;
  let [start, valueStart, depth] = [from, from, 0];
  for (let at = from; at < document.length; at++) {
    const character = document[at];
    if (character === '"') at = closingQuote(document, at);
    else if (character === "{" || character === "[") {
      const closing = depth === 1 ? enter?.(key ?? members.length, at) : undefined;
      if (closing !== undefined) at = closing;
      else if (++depth === 1) start = valueStart = at + 1;
    } else if (depth === 1 && character === ":") [key, valueStart] = [JSON.parse(document.slice(start, at)), at + 1];
    else if (character === "," ? depth === 1 : (character === "}" || character === "]") && depth-- === 1) {
      const isEmpty = depth === 0 && members.length === 0 && document.slice(start, at).trim() === "";
      if (!isEmpty) members.push({ key: key ?? members.length, start, valueStart, end: at });
      if (depth === 0) break;
      start = valueStart = at + 1;
    }
  }
  return members;
}

/** The text of each member or item. As in `JSON.parse`, the last of two equal keys wins. */
function childrenOf(container: string): Map<string | number, string> {
  return new Map(membersOf(container).map(({ key, valueStart, end }) => [key, container.slice(valueStart, end)]));
}

/** Removes the white space between tokens, and escapes each string as `JSON.stringify` would. */
function compact(json: string): string {
  let compacted = "";
  let at = 0;
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', at)) {
    const end = closingQuote(json, start) + 1;
    const literal = json.slice(start, end);
    compacted += json.slice(at, start).replace(/\s/g, "");
    compacted += /\\[u/]/.test(literal) ? JSON.stringify(JSON.parse(literal)) : literal;
    at = end;
  }
  return compacted + json.slice(at).replace(/\s/g, "");
}

/** The compacted source text of the value under `key`. */
export function sourceAt(object: string, key: string): string | undefined {
  const source = childrenOf(object).get(key);
  return source && compact(source);
}

/** The text of each item of the list under `key`. */
export function itemSources(object: string, key: string): string[] {
  return [...childrenOf(childrenOf(object).get(key) ?? "").values()];
}

/** Where the string that opens at `start` closes, or -1 if it never does. */
export function closingQuote(text: string, start: number, quote = '"'): number {
  for (let end = text.indexOf(quote, start + 1); end >= 0; end = text.indexOf(quote, end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return -1;
}

/** A parsed value takes about 100 bytes however short its text is, so a limit on bytes alone does not bound memory. */
export const MAX_JSON_VALUES = 1_000_000;

export const TOO_MANY_VALUES = `more than the limit of ${MAX_JSON_VALUES} JSON values`;

const [QUOTE, COMMA, OPEN_LIST, OPEN_OBJECT] = [34, 44, 91, 123];

/** Counts the commas and opening brackets outside strings, without parsing. The text need not be valid JSON. */
export function hasTooManyValues(text: string): boolean {
  if (text.length <= MAX_JSON_VALUES) return false;
  let values = 0;
  for (let at = 0; at < text.length && values <= MAX_JSON_VALUES; at++) {
    const code = text.charCodeAt(at);
    if (code === COMMA || code === OPEN_LIST || code === OPEN_OBJECT) values++;
    else if (code === QUOTE) at = closingQuote(text, at);
    if (at < 0) return false;
  }
  return values > MAX_JSON_VALUES;
}
