import { own } from "../../util/values.ts";
import type { Toolbox } from "../toolbox.ts";

/** Longer than any API allows a name to be, even when doubled and followed by tokens. */
const LONGEST_SENT_NAME = 512;

/** A template's token or bare tag, whole or without its end. gpt-oss's tokens are followed by a word of their own. */
const TOKEN = String.raw`<\|(?:channel|constrain)\|> ?(?:commentary|analysis|final|json)?|\]<\]minimax\[>\[|\[(?:TOOL_CALLS|ARGS)\]|</?[\w|｜▁:]{1,40}(?:>|$)`;
const EDGE = String.raw`(?:${TOKEN}|[\s"'\`>])`;
const LEADING = new RegExp(`^${EDGE}*(?:<?function=)?(?:(?:functions?|default_api)[.:/])?`, "i");
const TRAILING = new RegExp(String.raw`^:\d+|${EDGE}`, "g");
const NAME_START = /^[^<>[\]"'`｜]*?(?=(?::\d+)?\s*(?:[<>[\]"'`｜]|$))/;
const MANGLED_ID = /^\s*functions(?:[\w-]+|\.[\w-]+[_-])\d+\s*$/;
const SERVER_AND_TOOL = /^(?:mcp__)?(.+?)__(.+)$/;
/** What hosts put between a server's name and its tool's. */
export const SERVER_END = /[-_./:]/;

/** The name without what a template puts around it. `hasMore` tells of other text in it, such as arguments. */
export function bareName(sent: string): { name: string; hasMore: boolean } {
  const text = sent.slice(0, LONGEST_SENT_NAME).replace(LEADING, "");
  const name = NAME_START.exec(text)?.[0] ?? "";
  return { name, hasMore: sent.length > LONGEST_SENT_NAME || text.slice(name.length).replace(TRAILING, "") !== "" };
}

/** `todo_write`, `TodoWrite` and `todo-write` have one spelling. */
function spellingOf(name: string): string {
  return name.toLowerCase().replace(/[\s_.:/-]+/g, "");
}

/** An MCP tool's name without its server's prefix, or without only the `mcp` in it. */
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
  const [id, start] = [spellingOf(sent), `functions${spellingOf(tool)}`];
  return id.startsWith(start) && /^\d*$/.test(id.slice(start.length));
}

/** The `tools` that a name can stand for, by fixed normalisations and explicit aliases, and never by likeness. */
export function toolsNamedBy(
  sent: string,
  tools: readonly string[],
  { toolAliases, servers = [] }: Pick<Toolbox, "toolAliases" | "servers">,
): string[] {
  if (tools.includes(sent)) return [sent];
  const { name, hasMore } = bareName(sent);
  if (hasMore) return [];
  if (tools.includes(name)) return [name];
  const spelling = spellingOf(name);
  const spells = (form: string): boolean => isRepeatOf(spelling, spellingOf(form));
  // An alias is another host's name, so it gives way to a tool that has that name itself.
  const aliases = tools.some(spells) ? {} : toolAliases;
  return [...new Set(tools)].filter(
    (tool) =>
      [tool, ...shortNames(tool, servers), ...(own(aliases, tool) ?? [])].some(spells) || isMangledIdOf(sent, tool),
  );
}
