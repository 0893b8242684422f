import { distance } from "fastest-levenshtein";
import { wordsOf } from "../fields.ts";
import type { Toolbox } from "../toolbox.ts";
import { bareName, toolsNamedBy } from "./match.ts";

/** Words that do not change what a tool does: `read_file` is `Read`. */
const FILLERS: readonly string[] = ["file", "files", "tool", "command"];
/** Among shorter words, one letter too often makes another word: `stat` and `start`, `pull` and `poll`. */
const SHORTEST_LONG_WORD = 6;

const withoutDoubles = (word: string): string => word.replace(/([a-z])\1/g, "$1");
const withoutVowels = (word: string): string => word.replace(/[aeiou]/g, "_");

function swapsNeighbours(a: string, b: string): boolean {
  const at = [...a].findIndex((letter, index) => letter !== b[index]);
  return b === a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2);
}

/** Only the slips that seldom turn one word into another, as a changed consonant does in `get` and `set`. */
function isMisspelling(a: string, b: string): boolean {
  if (/\d/.test(a + b)) return false;
  if (`${a}s` === b || a === `${b}s` || withoutDoubles(a) === withoutDoubles(b) || swapsNeighbours(a, b)) return true;
  if (Math.max(a.length, b.length) < SHORTEST_LONG_WORD || a[0] !== b[0] || distance(a, b) > 1) return false;
  return a.length !== b.length || withoutVowels(a) === withoutVowels(b);
}

function meansTheSame(sent: readonly string[], tool: readonly string[]): boolean {
  if (sent.length !== tool.length) {
    const [a, b] = [sent, tool].map((words) => words.filter((word) => !FILLERS.includes(word)).join(" "));
    return a !== "" && a === b;
  }
  const differing = sent.flatMap((word, index) => (word === tool[index] ? [] : [[word, tool[index] ?? ""] as const]));
  return differing.length === 1 && differing.every(([a, b]) => isMisspelling(a, b));
}

/** The tools that a name may have meant. They are only ever said, and none does something else than the name says. */
export function suggestTools(sent: string, tools: readonly string[], toolbox: Toolbox): string[] {
  const { name } = bareName(sent);
  const named = toolsNamedBy(name, tools, toolbox);
  if (named.length > 0) return named;
  const words = wordsOf(name).split(" ");
  return tools.filter((tool) => meansTheSame(words, wordsOf(tool).split(" ")));
}
