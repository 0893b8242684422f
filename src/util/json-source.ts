// The JSON text of a value inside a document that is known to be JSON. Parsing the value and printing it again would
// round its numbers and choose between its duplicate keys. Nothing here builds a tree or recurses.
import { closingQuote } from "./quotes.ts";

/** The text of each member or item. As in `JSON.parse`, the last of two equal keys stands. */
function childrenOf(container: string): Map<string | number, string> {
  const children = new Map<string | number, string>();
  let key: string | number = 0;
  let start = 0;
  let depth = 0;
  for (let at = 0; at < container.length; at++) {
    const character = container[at];
    if (character === '"') at = closingQuote(container, at);
    else if (character === "{" || character === "[") start = ++depth === 1 ? at + 1 : start;
    else if (depth === 1 && character === ":") [key, start] = [JSON.parse(container.slice(start, at)), at + 1];
    else if (character === "," ? depth === 1 : (character === "}" || character === "]") && depth-- === 1) {
      children.set(key, container.slice(start, at));
      if (typeof key === "number") key++;
      start = at + 1;
    }
  }
  return children;
}

/** Without white space between its tokens, and with each string spelled as `JSON.stringify` spells it. */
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

export function sourceAt(object: string, key: string): string | undefined {
  const source = childrenOf(object).get(key);
  return source && compact(source);
}

/** The text of each item of the list under `key`. */
export function itemSources(object: string, key: string): string[] {
  return [...childrenOf(childrenOf(object).get(key) ?? "").values()];
}
