import type { MarkerFamily } from "./families/family.ts";

/** From a family's fixed token to the end of its tag, or of its name if the tag is damaged. */
const REST_OF_TAG = String.raw`(?:[^<>\n]{0,120}>|[\w|]{0,120})`;

const TAGS: Readonly<Record<MarkerFamily, string>> = {
  glm: String.raw`</?arg_(?:key|value)\b>?|(?:^|/)arg_(?:key|value)>|\barg_(?:key|value)>$|</?arg_(?:ke?|v(?:a(?:lu?)?)?)?$`,
  deepseek: `</?(?:[｜|] ?){1,2}(?:DSML ?[｜|]|tool▁)${REST_OF_TAG}`,
  kimi: String.raw`<\|tool_call${REST_OF_TAG}`,
  qwen: `<(?:function|parameter)=${REST_OF_TAG}|</(?:function|parameter)$`,
  minimax: String.raw`</?minimax:tool_call>|\]?<\]minimax\[>\[?(?:<[^<>\n]{0,120}>)?`,
};

export const MARKER_FAMILIES = Object.keys(TAGS) as MarkerFamily[];

const patterns = new Map<string, RegExp>();

function patternFor(families: readonly MarkerFamily[]): RegExp {
  const key = families.join();
  let pattern = patterns.get(key);
  if (!pattern) {
    pattern = new RegExp(families.map((family) => TAGS[family]).join("|"), "g");
    patterns.set(key, pattern);
  }
  return pattern;
}

/** Text that every tag of a family holds. On a large file, looking for it is far quicker than the patterns. */
const CLUES: Readonly<Record<MarkerFamily, readonly string[]>> = {
  glm: ["arg_"],
  deepseek: ["DSML", "tool▁"],
  kimi: ["<|tool_call"],
  qwen: ["<function=", "<parameter=", "</function", "</parameter"],
  minimax: ["minimax:tool_call>", "<]minimax[>"],
};

/** Where the first marker, whole or damaged, starts, or -1. */
export function findMarker(text: string, families: readonly MarkerFamily[]): number {
  const possible = families.some((family) => CLUES[family].some((clue) => text.includes(clue)));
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
