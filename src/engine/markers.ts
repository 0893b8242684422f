import type { MarkerFamily } from "./families/family.ts";
import { FAMILIES, familiesNamed } from "./families/index.ts";

export const MARKER_FAMILIES: readonly MarkerFamily[] = FAMILIES.map(({ name }) => name);

const patterns = new Map<string, RegExp>();

function patternFor(families: readonly MarkerFamily[]): RegExp {
  const key = families.join();
  let pattern = patterns.get(key);
  if (!pattern) {
    pattern = new RegExp(
      familiesNamed(families)
        .map(({ markers }) => markers)
        .join("|"),
      "g",
    );
    patterns.set(key, pattern);
  }
  return pattern;
}

/** Where the first marker, whole or damaged, starts, or -1. */
export function findMarker(text: string, families: readonly MarkerFamily[]): number {
  const possible = familiesNamed(families).some(({ clues }) => clues.some((clue) => text.includes(clue)));
  return possible ? text.search(patternFor(families)) : -1;
}

/** Free text may mention a marker. One at its edge, or two side by side, is a leak. */
export function leaksIntoContent(content: string, families: readonly MarkerFamily[]): boolean {
  if (findMarker(content, families) < 0) return false;
  const text = content.trim();
  let previousEnd = 0;
  for (const match of text.matchAll(patternFor(families))) {
    const before = text.slice(previousEnd, match.index).trim();
    if (before === "" || before.endsWith("</parameter>")) return true;
    previousEnd = match.index + match[0].length;
  }
  return /^(?:[>\s]|<\/(?:tool_call|parameter|function|invoke)>)*$/.test(text.slice(previousEnd));
}

/** Tags that several templates share with ordinary XML. No message repeats them either. */
const SHARED_TAGS = /<\/?(?:tool_call|function_calls)>|<\/(?:parameter|function|invoke)>|<(?:parameter|invoke) name=/g;

/** Whether a message can hold this text whole and unaltered. */
export function canShow(text: string, longest: number): boolean {
  return text.length <= longest && hideMarkers(text) === text;
}

/** A model that reads a leaked marker tends to write it again. */
export function hideMarkers(text: string): string {
  let hidden = text.replace(SHARED_TAGS, "(template tag)");
  // Hiding one marker can put another at the end of the text.
  while (findMarker(hidden, MARKER_FAMILIES) >= 0)
    hidden = hidden.replace(patternFor(MARKER_FAMILIES), "(template tag)");
  return hidden;
}
