import { dig, isRecord, tryParse } from "../../util/values.ts";
import type { MarkerFamily } from "../families/family.ts";
import type { Role, Token, WrittenCall } from "./grammar.ts";
import { GRAMMARS } from "./grammars/index.ts";
import { MarkdownPosition } from "./markdown.ts";
import { type Block, BlockScanner } from "./scanner.ts";

/** What ends a text and tries to be a call. Only a `whole` one may run. */
export type Attempt =
  | { form: "whole"; start: number; isInline: boolean; family: MarkerFamily; calls: WrittenCall[] }
  | { form: "unfinished" | "malformed" | "json"; tool?: string | undefined };

/** The roles that may follow each role. A block's opener may be missing, because servers swallow it. */
const NEXT_ROLES: Readonly<Record<Role, readonly Role[]>> = {
  open: ["call"],
  call: ["field", "end"],
  field: ["field", "end"],
  end: ["call", "close"],
  close: ["open", "call"],
};

const TAGS = GRAMMARS.flatMap(({ tags }) => tags);
const closersOf = (role: Role): string =>
  TAGS.filter(({ roles }) => roles.at(-1) === role)
    .map(({ body, pattern }) => body?.until ?? pattern.source)
    .join("|");
/** With the closing tags of Claude's, Gemma's and Seed's grammars, which are never recovered. */
const BLOCK_CLOSER = String.raw`(?:${closersOf("close")}|</(?:\w+:)?(?:function_calls|tool_calls?)>|<tool_call\|>)`;
const INNER_CLOSER = `(?:${closersOf("end")}|${closersOf("field")})`;
/** After a word and a space, a tag is only mentioned. */
const ENDS_WITH_CLOSER = new RegExp(`(?<![A-Za-z,] )(?:${BLOCK_CLOSER}|${INNER_CLOSER})$`);
const ENDS_LIKE_BLOCK = new RegExp(String.raw`(?:${INNER_CLOSER}|\})\s*${BLOCK_CLOSER}$`);
const LONGEST_ENDING = 200;
/** As much of a tag as shows that it is one: `<tool_`. */
const SHORTEST_CLUE = 6;

/** How gpt-oss, Mistral and Llama open a call. Its JSON follows, with no closing tag. */
const OTHER_OPENER = /<\|channel\|>\w+ to=|\bto=functions\.|\[TOOL_CALLS\](?= ?\[|\w)|<\|python_tag\|>(?=\{)/g;
const ENDS_LIKE_JSON = /(?:\}\]?|<\|(?:call|eom_id)\|>)$/;
const JSON_LINE = /^[[{]/gm;
const JSON_CALL_START = /^\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"arguments"\s*:/;
const NAME_KEYS = ["name", "tool", "tool_name"];
const ARGUMENT_KEYS = ["arguments", "parameters", "input", "args"];

function readCalls({ grammar, tokens }: Block): WrittenCall[] | undefined {
  const roles = tokens.flatMap(({ tag }) => tag.roles);
  if (!roles.every((role, index) => NEXT_ROLES[roles[index - 1] ?? "close"].includes(role))) return undefined;
  const parts: { call: Token; fields: Token[] }[] = [];
  for (const token of tokens) {
    if (token.tag.roles.includes("call")) parts.push({ call: token, fields: [] });
    if (token.tag.roles.includes("field")) parts.at(-1)?.fields.push(token);
  }
  const calls = parts.map(({ call, fields }) => grammar.readCall(call, fields));
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

/** Whether tags that never made a whole block are only being talked about. */
function isTalk({ tokens, startsMidSentence }: Block, { isInBody, unread }: BlockScanner, ending: string): boolean {
  const openValue = isInBody ? (tokens.at(-1)?.body ?? "") + unread : "";
  // An abridged example leaves a value open, so the prose after it seems to be part of that value.
  if (new RegExp(BLOCK_CLOSER).test(openValue) && !ENDS_WITH_CLOSER.test(ending)) return true;
  if (!startsMidSentence) return false;
  if (isInBody) return /^[ ,.;)]/.test(openValue);
  return tokens.length === 1 ? !tokens[0]?.body : !tokens.some(({ tag }) => tag.roles.includes("call"));
}

function attemptInBlock(block: Block, scanner: BlockScanner, ending: string): Attempt | undefined {
  const lastRole = scanner.isInBody || scanner.unread !== "" ? undefined : block.tokens.at(-1)?.tag.roles.at(-1);
  // Running the last of several calls, when an earlier one was damaged, would do half of what was meant.
  const calls = lastRole === "close" && !scanner.sawDamage ? readCalls(block) : undefined;
  if (calls)
    return {
      form: "whole",
      start: block.start,
      isInline: block.startsMidSentence,
      family: block.grammar.family,
      calls,
    };
  if (isTalk(block, scanner, ending)) return undefined;
  const tool = block.tokens.find(({ groups }) => groups.tool)?.groups.tool;
  return { form: lastRole === "close" || lastRole === "end" ? "malformed" : "unfinished", tool };
}

/** The text from the last match of `pattern` on, unless it is quoted there. */
function unquotedTail(text: string, pattern: RegExp): string | undefined {
  let start: number | undefined;
  for (const { index } of text.matchAll(pattern)) start = index;
  if (start === undefined) return undefined;
  const position = new MarkdownPosition();
  for (const character of text.slice(0, start)) position.advance(character);
  return position.isQuoted() ? undefined : text.slice(start);
}

/** The name in JSON that has a call's shape, in any of the usual APIs' words, and nothing else. */
function toolInJson(value: unknown): string | undefined {
  const listed = dig(value, "tool_calls") ?? value;
  const first: unknown = Array.isArray(listed) ? listed[0] : listed;
  const call = dig(first, "function") ?? first;
  if (!isRecord(call)) return undefined;
  const keys = Object.keys(call).filter((key) => key !== "id" && key !== "type");
  const [name, sent] = [NAME_KEYS, ARGUMENT_KEYS].map((names) => call[names.find((key) => keys.includes(key)) ?? ""]);
  const fields = typeof sent === "string" ? tryParse(sent) : sent;
  const isDefinition = dig(fields, "type") === "object" && isRecord(dig(fields, "properties"));
  return keys.length === 2 && typeof name === "string" && isRecord(fields) && !isDefinition ? name : undefined;
}

/** `json` is an attempt only if its name is a tool's, which the caller has to decide. */
export function findAttempt(text: string, cutOff: boolean): Attempt | undefined {
  const scanner = new BlockScanner();
  // White space at the end would hide which line the text ends on.
  const trimmed = text.trimEnd();
  scanner.push(trimmed);
  const ending = trimmed.slice(-LONGEST_ENDING);
  if (scanner.block) return attemptInBlock(scanner.block, scanner, ending);
  if (scanner.markdown.isLineQuoted()) return undefined;
  if (scanner.unread.length >= SHORTEST_CLUE && !scanner.markdown.isMidSentence()) return { form: "unfinished" };
  if ((scanner.sawDamage ? ENDS_WITH_CLOSER : ENDS_LIKE_BLOCK).test(ending)) return { form: "malformed" };
  if (ENDS_LIKE_JSON.test(ending) && unquotedTail(text, OTHER_OPENER)) return { form: "malformed" };

  const json = unquotedTail(text, JSON_LINE) ?? "";
  const tool = toolInJson(tryParse(json)) ?? (cutOff ? JSON_CALL_START.exec(json)?.[1] : undefined);
  return tool === undefined ? undefined : { form: "json", tool };
}
