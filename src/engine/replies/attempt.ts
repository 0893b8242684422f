import { toolAtStart } from "./bare.ts";
import { endsInDamage, endsInOpener, holdsDebris, isEmptyList, isMention, isTalk } from "./damage.ts";
import type { Grammar, Role, Token, WrittenCall } from "./grammar.ts";
import { type Placement, placementAfter } from "./placement.ts";
import { type Block, type BlockScanner, GRAMMARS } from "./scanner.ts";

/** What ends a text and tries to be a call. Only a `whole` one may run. `split`: other calls came before its block. */
export type Attempt = { start: number; writtenCalls: string[] } & (
  | { form: "whole"; calls: WrittenCall[]; grammar: Grammar; placement: Placement }
  | { form: "unfinished" | "malformed" | "split"; tool?: string | undefined }
);

export interface Reading {
  /** The grammars that the model writes, if its family is known. */
  ownGrammars: readonly Grammar[] | undefined;
  isTool(name: string | undefined): boolean;
  cutOff: boolean;
}

/** The roles that may follow each role. A block's opener may be missing, because servers swallow it. */
const NEXT_ROLES: Readonly<Record<Role, readonly Role[]>> = {
  open: ["call"],
  call: ["field", "end"],
  field: ["field", "end"],
  end: ["call", "close"],
  close: ["open", "call"],
};

interface CallTokens {
  call: Token;
  fields: Token[];
  end?: number;
}

function byCall({ tokens }: Block): CallTokens[] {
  const calls: CallTokens[] = [];
  for (const token of tokens) {
    const { roles } = token.tag;
    if (roles.includes("call")) calls.push({ call: token, fields: [] });
    const last = calls.at(-1);
    if (roles.includes("field")) last?.fields.push(token);
    if (last && roles.includes("end")) last.end ??= token.end;
  }
  return calls;
}

/** Of the grammars that have a block's tags, the one that reads it. */
function grammarOf({ grammar, tokens }: Block, { ownGrammars }: Reading): Grammar {
  const fits = (each: Grammar): boolean => each.tags === grammar.tags && !!(ownGrammars ?? each.isLikely?.(tokens));
  return (ownGrammars ?? GRAMMARS).find(fits) ?? grammar;
}

function readCalls(block: Block, grammar: Grammar): WrittenCall[] | undefined {
  const roles = block.tokens.flatMap(({ tag }) => tag.roles);
  if (!roles.every((role, index) => NEXT_ROLES[roles[index - 1] ?? "close"].includes(role))) return undefined;
  const calls = byCall(block).map(({ call, fields }) => grammar.read(call, fields));
  return calls.every((each) => each !== undefined) ? calls.flat() : undefined;
}

/** The first tool that a block names. For a bare block it is one of the session's, or the block is no call. */
function toolIn({ grammar, tokens }: Block, { isTool }: Reading, unread = ""): string | undefined {
  if (!grammar.isBare) return tokens.find(({ groups }) => groups.tool)?.groups.tool;
  const named = (token: Token): (string | undefined)[] =>
    grammar.read(token, [])?.map(({ tool }) => tool) ?? [toolAtStart(token.body + unread)];
  return tokens.flatMap(named).find(isTool);
}

/** The role that a text ends on. It closes a body that needs no closing tag at the end of a reply. */
function finalRole({ tokens }: Block, { body, unread }: BlockScanner, text: string): Role | undefined {
  const token = tokens.findLast(({ tag }) => tag.roles.length > 0);
  const whole = body && body.text + unread + text.slice(text.trimEnd().length);
  if (token && whole && token.tag.body?.orEndsIn?.test(whole)) [token.body, token.end] = [whole, text.length];
  else if (body || unread !== "") return undefined;
  return token?.tag.roles.at(-1);
}

/** `scanner` has read `text`, less the white space at its end. */
export function findAttempt(text: string, scanner: BlockScanner, reading: Reading): Attempt | undefined {
  const { block } = scanner;
  if (block && isEmptyList(block, text)) return undefined;
  const { answerStart } = scanner.thought;
  const role = block && finalRole(block, scanner, text);
  const earlier = scanner.earlier.filter((each) =>
    each.grammar.isBare ? toolIn(each, reading) : !isMention(each) && !isEmptyList(each, text),
  );
  const blocks = block ? [...earlier, block] : earlier;
  const found = {
    start: blocks[0]?.start ?? Math.max(answerStart, text.trimEnd().lastIndexOf("\n\n")),
    writtenCalls: blocks.flatMap(byCall).flatMap(({ call, end }) => (end ? [text.slice(call.start, end)] : [])),
  };
  if (!block) {
    if (scanner.markdown.isLineQuoted()) return undefined;
    if (endsInOpener(scanner)) return { ...found, form: "unfinished" };
    return endsInDamage(text, earlier.at(-1)) ? { ...found, form: "malformed" } : undefined;
  }

  const grammar = grammarOf(block, reading);
  const calls = role === "close" ? readCalls(block, grammar) : undefined;
  const tool = toolIn(block, reading, scanner.unread);
  if (grammar.isBare && (tool === undefined || !(role || reading.cutOff || /[}\])"]\s*$/.test(text.slice(-200)))))
    return undefined;
  if (!calls) {
    const form = role === "close" || role === "end" ? "malformed" : "unfinished";
    return isTalk(block, scanner, text) ? undefined : { ...found, form, tool };
  }
  // Running the last of several calls without the others would do half of what was meant.
  const before = text.slice(answerStart, block.start);
  const lacksOpener = block.followsQuotedTag && !block.tokens[0]?.tag.roles.includes("open");
  if (earlier.length > 0 || lacksOpener || holdsDebris(before))
    return { ...found, form: "split", tool: calls[0]?.tool };
  const placement = block.startsAnswer ? "alone" : placementAfter(before);
  return { ...found, form: "whole", calls, grammar, placement };
}
