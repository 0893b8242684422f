// Finds the tool that a name stands for although it differs in spelling (`TodoWrite`), is a call's id
// (`functions.grep:0`), holds a template token, is doubled, or lacks its server's prefix. For any other name it can
// only suggest tools.
import { distance } from "fastest-levenshtein";
import { own } from "../../util/values.ts";
import { wordsOf } from "../names.ts";
import type { ToolRegistry } from "../tools.ts";

/** Longer than any API allows a name to be, even when doubled and followed by tokens. */
const LONGEST_SENT_NAME = 512;

/** A template's token or tag, whole or cut short. gpt-oss's tokens are followed by a word, such as a channel's name. */
const TOKEN = String.raw`<\|(?:channel|constrain)\|> ?(?:commentary|analysis|final|json)?|\]<\]minimax\[>\[|\[(?:TOOL_CALLS|ARGS)\]|</?[\w|｜▁:]{1,40}(?:>|$)`;
const EDGE = String.raw`(?:${TOKEN}|[\s"'\`>])`;
const LEADING = new RegExp(`^${EDGE}*(?:<?function=)?(?:(?:functions?|default_api)[.:/])?`, "i");
const TRAILING = new RegExp(String.raw`^:\d+|${EDGE}`, "g");
const NAME_START = /^[^<>[\]"'`｜]*?(?=(?::\d+)?\s*(?:[<>[\]"'`｜]|$))/;
const MANGLED_ID = /^\s*functions(?:[\w-]+|\.[\w-]+[_-])\d+\s*$/;
const SERVER_AND_TOOL = /^(?:mcp__)?(.+?)__(.+)$/;
/** What hosts put between a server's name and its tool's. */
const SERVER_END = /[-_./:]/;

/** The name without what a template puts around it. `hasMore` tells of other text in it, such as arguments. */
export function bareName(sent: string): { name: string; hasMore: boolean } {
  const text = sent.slice(0, LONGEST_SENT_NAME).replace(LEADING, "");
  const name = NAME_START.exec(text)?.[0] ?? "";
  return { name, hasMore: sent.length > LONGEST_SENT_NAME || text.slice(name.length).replace(TRAILING, "") !== "" };
}

/** Normalises a name, so that `todo_write`, `TodoWrite` and `todo-write` become equal. */
function normaliseName(name: string): string {
  return name.toLowerCase().replace(/[\s_.:/-]+/g, "");
}

/** The short forms of an MCP tool's name: without its server's prefix, or only without `mcp`. */
function shortNames(tool: string, servers: readonly string[]): string[] {
  const [, server, name] = SERVER_AND_TOOL.exec(tool) ?? [];
  if (server !== undefined && name !== undefined) return [name, server + name];
  return servers
    .filter((each) => tool.startsWith(each) && SERVER_END.test(tool.charAt(each.length)))
    .flatMap((each) => [tool.slice(each.length), `mcp${tool}`]);
}

function isRepeatOf(text: string, unit: string): boolean {
  return unit !== "" && text !== "" && text.replaceAll(unit, "") === "";
}

/** Kimi's call id `functions.NAME:INDEX`, after a client stripped or replaced its colon. */
function isMangledIdOf(sent: string, tool: string): boolean {
  if (!MANGLED_ID.test(sent)) return false;
  const [id, start] = [normaliseName(sent), `functions${normaliseName(tool)}`];
  return id.startsWith(start) && /^\d*$/.test(id.slice(start.length));
}

/** The `tools` that a name matches. A similar name is not enough: `get_limit` is one letter from `set_limit`. */
export function toolsNamedBy(
  sent: string,
  tools: readonly string[],
  { toolAliases, servers = [] }: Pick<ToolRegistry, "toolAliases" | "servers">,
): string[] {
  if (tools.includes(sent)) return [sent];
  const { name, hasMore } = bareName(sent);
  if (hasMore) return [];
  if (tools.includes(name)) return [name];
  const spelling = normaliseName(name);
  const spells = (form: string): boolean => isRepeatOf(spelling, normaliseName(form));
  // An alias is another host's name for a tool, so a tool that really has that name takes priority.
  const aliases = tools.some(spells) ? {} : toolAliases;
  return [...new Set(tools)].filter(
    (tool) =>
      [tool, ...shortNames(tool, servers), ...(own(aliases, tool) ?? [])].some(spells) || isMangledIdOf(sent, tool),
  );
}

/** Whether a tool's name, without its MCP server's, has the word "update" or "patch". */
export function isUpdateTool(tool: string): boolean {
  return /\b(?:update|patch)\b/.test(wordsOf(tool.split("__").at(-1) as string));
}

/** Words that do not change what a tool does: `read_file` is `Read`. */
const FILLERS: readonly string[] = ["file", "files", "tool", "command"];
/** In shorter words, one changed letter too often gives a different word: `stat` and `start`, `pull` and `poll`. */
const SHORTEST_LONG_WORD = 6;
/** A prefix with one of these words is part of what the tool does, and not a server's name: `undo_delete_file`. */
const ACTION =
  /\b(?:get|set|list|read|write|find|add|create|update|edit|delete|remove|clear|reset|drop|close|start|stop|cancel|undo|revert|restore|force|batch|bulk)\b/;

const withoutDoubles = (word: string): string => word.replace(/([a-z])\1/g, "$1");
const withoutVowels = (word: string): string => word.replace(/[aeiou]/g, "_");

function swapsNeighbours(a: string, b: string): boolean {
  const at = [...a].findIndex((letter, index) => letter !== b[index]);
  return b === a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2);
}

/** Accepts only typos that seldom give a different word. A changed consonant often does, as in `get` and `set`. */
function isMisspelling(a: string, b: string): boolean {
  if (/\d/.test(a + b)) return false;
  if (`${a}s` === b || a === `${b}s` || withoutDoubles(a) === withoutDoubles(b) || swapsNeighbours(a, b)) return true;
  if (Math.max(a.length, b.length) < SHORTEST_LONG_WORD || a[0] !== b[0] || distance(a, b) > 1) return false;
  return a.length !== b.length || withoutVowels(a) === withoutVowels(b);
}

function hasSameMeaning(sent: readonly string[], tool: readonly string[]): boolean {
  if (sent.length !== tool.length) {
    const [a, b] = [sent, tool].map((words) => words.filter((word) => !FILLERS.includes(word)).join(" "));
    return a !== "" && a === b;
  }
  const differing = sent.flatMap((word, index) => (word === tool[index] ? [] : [[word, tool[index] ?? ""] as const]));
  return differing.length === 1 && differing.every(([a, b]) => isMisspelling(a, b));
}

/** Whether `tool` may be `name` with the prefix of an unknown server. */
function mayHaveServer(tool: string, name: string): boolean {
  const words = wordsOf(name);
  if (words === "" || !wordsOf(tool).endsWith(` ${words}`)) return false;
  return [...tool].some((mark, at) => {
    // One word after an underscore is as likely the end of a plain name, as in `todo_write`.
    const endsServer = SERVER_END.test(mark) && (mark !== "_" || words.includes(" "));
    return endsServer && wordsOf(tool.slice(at)) === words && !ACTION.test(wordsOf(tool.slice(0, at)));
  });
}

/**
 * The tools that the model may have meant. One that does something else is never suggested, however alike the names.
 */
export function suggestTools(sent: string, tools: readonly string[], registry: ToolRegistry): string[] {
  const { name } = bareName(sent);
  const named = toolsNamedBy(name, tools, registry);
  if (named.length > 0) return named;
  const words = wordsOf(name).split(" ");
  return tools.filter((tool) => mayHaveServer(tool, name) || hasSameMeaning(words, wordsOf(tool).split(" ")));
}
