import { distance } from "fastest-levenshtein";
import { wordsOf } from "../fields.ts";
import type { Toolbox } from "../toolbox.ts";
import { bareName, SERVER_END, toolsNamedBy } from "./match.ts";

/** Words that do not change what a tool does: `read_file` is `Read`. */
const FILLERS: readonly string[] = ["file", "files", "tool", "command"];
/** Among shorter words, one letter too often makes another word: `stat` and `start`, `pull` and `poll`. */
const SHORTEST_LONG_WORD = 6;
/** A prefix with one of these says what the tool does, and is no server's name: `undo_delete_file`. */
const ACTION =
  /\b(?:get|set|list|read|write|find|add|create|update|edit|delete|remove|clear|reset|drop|close|start|stop|cancel|undo|revert|restore|force|batch|bulk)\b/;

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

/** Whether `tool` may be `name` behind the name of a server that is not known. */
function mayHaveServer(tool: string, name: string): boolean {
  const words = wordsOf(name);
  if (words === "" || !wordsOf(tool).endsWith(` ${words}`)) return false;
  return [...tool].some((mark, at) => {
    // One word after an underscore is as likely the end of a plain name, as in `todo_write`.
    const endsServer = SERVER_END.test(mark) && (mark !== "_" || words.includes(" "));
    return endsServer && wordsOf(tool.slice(at)) === words && !ACTION.test(wordsOf(tool.slice(0, at)));
  });
}

/** The tools that a name may have meant. They are only ever said, and none does something else than the name says. */
export function suggestTools(sent: string, tools: readonly string[], toolbox: Toolbox): string[] {
  const { name } = bareName(sent);
  const named = toolsNamedBy(name, tools, toolbox);
  if (named.length > 0) return named;
  const words = wordsOf(name).split(" ");
  return tools.filter((tool) => mayHaveServer(tool, name) || meansTheSame(words, wordsOf(tool).split(" ")));
}
