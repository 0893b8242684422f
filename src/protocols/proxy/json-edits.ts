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

/** Splits the inside of an object or array at its own commas. */
function splitMembers(inside: string): string[] {
  const members: string[] = [];
  let start = 0;
  let depth = 0;
  for (let at = 0; at < inside.length; at++) {
    const character = inside[at];
    if (character === '"') at = closingQuote(inside, at);
    else if (character === "{" || character === "[") depth++;
    else if (character === "}" || character === "]") depth--;
    else if (character === "," && depth === 0) {
      members.push(inside.slice(start, at));
      start = at + 1;
    }
  }
  return [...members, inside.slice(start)];
}

function splitKey(member: string): { key: string; valueStart: number } {
  const colon = member.indexOf(":", closingQuote(member, member.indexOf('"')));
  return { key: JSON.parse(member.slice(0, colon)), valueStart: colon + 1 };
}

function editValue(value: string, edits: readonly JsonEdit[], depth: number): string | undefined {
  const whole = edits.find(({ path }) => path.length === depth);
  if (whole) return whole.text;
  const start = value.length - value.trimStart().length + 1;
  const end = value.trimEnd().length - 1;
  const byKey = new Map<unknown, JsonEdit[]>();
  for (const edit of edits) byKey.get(edit.path[depth])?.push(edit) ?? byKey.set(edit.path[depth], [edit]);

  const members = splitMembers(value.slice(start, end)).flatMap((member, index) => {
    const { key, valueStart } = value[end] === "}" ? splitKey(member) : { key: index, valueStart: 0 };
    const inner = byKey.get(key);
    if (!inner) return member;
    const edited = editValue(member.slice(valueStart), inner, depth + 1);
    return edited === undefined ? [] : member.slice(0, valueStart) + edited;
  });
  return value.slice(0, start) + members.join(",") + value.slice(end);
}

/**
 * Changes values that exist in a document known to be JSON, and keeps every other character. Parsing and writing it
 * again would round long numbers and reorder numeric keys, and the provider's prompt cache would miss.
 */
export function editJson(document: string, edits: readonly JsonEdit[]): string {
  return editValue(document, edits, 0) ?? document;
}
