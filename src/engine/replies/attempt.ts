// Finds the part of a text that tries to be a tool call, and says what shape it is in.
import { asksUser } from "./asks-user.ts";
import { toolAtStart } from "./bare.ts";
import { callTokensOf, endsCall, endsInDoubtfulValue, grammarOf, readCalls, withBodyClosed } from "./block.ts";
import { endsInDamage, endsInOpener, endsWithCloser, holdsDebris, isEmptyList, isMention, isTalk } from "./damage.ts";
import { unframed } from "./framing.ts";
import type { Grammar, Token, WrittenCall } from "./grammar.ts";
import { type Placement, placementOf } from "./placement.ts";
import type { Block, BlockScanner } from "./scanner.ts";
import { findUnknownMarkup } from "./unknown-markup.ts";

export interface Attempt {
  /**
   * - `whole`: complete calls end the text. No other form may run.
   * - `unfinished`: the text ends part of the way through a call.
   * - `malformed`: the call has an end, but cannot be read.
   * - `split`: prose or a damaged call stands before the last calls.
   * - `followed`: the text starts with calls and goes on in prose, as it does when the model makes up their results.
   */
  form: "whole" | "unfinished" | "malformed" | "split" | "followed";
  /** Where it starts in the text. */
  start: number;
  /** The first tool that it names, as written. */
  tool?: string | undefined;
  /** All its calls, if every one can be read. */
  calls?: WrittenCall[] | undefined;
  /** The text of each call that has an end. */
  writtenCalls: string[];
  grammar?: Grammar | undefined;
  /** Where its first block stands, if it has one and no prose comes after that. */
  placement?: Placement | undefined;
}

export interface AttemptContext {
  /** The grammars that the model writes, if its family is known. */
  ownGrammars: readonly Grammar[] | undefined;
  isTool(name: string | undefined): boolean;
  cutOff: boolean;
}

/** The first tool that a block names. For a bare block it is one of the session's, or the block is no call. */
function toolIn({ grammar, tokens }: Block, { isTool }: AttemptContext, unread = ""): string | undefined {
  if (!grammar.isBare) return tokens.find(({ groups }) => groups.tool)?.groups.tool;
  const named = (token: Token): (string | undefined)[] =>
    grammar.read(token, [])?.map(({ tool }) => tool) ?? [toolAtStart(token.body + unread)];
  return tokens.flatMap(named).find(isTool);
}

function writtenCallsIn(blocks: readonly Block[], text: string): string[] {
  return blocks.flatMap(callTokensOf).flatMap(({ call, end }) => (end ? [text.slice(call.start, end)] : []));
}

function readAll(blocks: readonly Block[], { ownGrammars }: AttemptContext): WrittenCall[] | undefined {
  const calls = blocks.map((block) => readCalls(block, grammarOf(block, ownGrammars)));
  return calls.every((each) => each !== undefined) ? calls.flat() : undefined;
}

/** For a text that ends in the block `open`. `earlier` are the blocks before it that tried to be calls too. */
function attemptInLastBlock(
  open: Block,
  earlier: readonly Block[],
  text: string,
  scanner: BlockScanner,
  context: AttemptContext,
): Attempt | undefined {
  const { body, unread, thought } = scanner;
  const bodyStart = body && text.trimEnd().length - unread.length - body.text.length;
  const closed = bodyStart === undefined ? undefined : withBodyClosed(open, text, bodyStart);
  const block = closed ?? open;
  const isEnded = endsCall(block) && (closed !== undefined || (!body && unread === ""));
  const grammar = grammarOf(block, context.ownGrammars);
  const read = isEnded ? readCalls(block, grammar) : undefined;
  const calls = closed && read && endsInDoubtfulValue(read) ? undefined : read;
  const tool = toolIn(block, context, unread);
  const looksEnded = isEnded || context.cutOff || /[}\])"]\s*$/.test(text.slice(-200));
  if (grammar.isBare && (tool === undefined || !looksEnded)) return undefined;

  const before = text.slice(thought.answerStart, block.start);
  const placement = block.startsAnswer ? "alone" : placementOf(text.slice(block.start), before);
  const blocks = [...earlier, block];
  const found = { start: (earlier[0] ?? block).start, writtenCalls: writtenCallsIn(blocks, text), grammar };
  if (!calls)
    return isTalk(block, scanner, text)
      ? undefined
      : { ...found, form: isEnded || endsWithCloser(text) ? "malformed" : "unfinished", tool, placement };
  // Running the last of several calls without the others would do half of what was meant.
  const lacksOpener = block.followsQuotedTag && !block.tokens[0]?.tag.roles.includes("open");
  if (lacksOpener || holdsDebris(before) || earlier.length > 0) {
    const earlierCalls = earlier.length > 0 ? readAll(earlier, context) : undefined;
    return { ...found, form: "split", tool: calls[0]?.tool, calls: earlierCalls?.concat(calls) };
  }
  return { ...found, form: "whole", tool: calls[0]?.tool, calls, placement };
}

/** For a text that ends in no block. Bare JSON that prose follows is left out, since answers look like that too. */
function attemptBeforeProse(blocks: readonly Block[], text: string, context: AttemptContext): Attempt | undefined {
  const [first] = blocks;
  if (!first?.startsAnswer || first.grammar.isBare) return undefined;
  const tool = readAll([first], context)?.[0]?.tool;
  if (!context.isTool(tool) || asksUser(unframed(text.slice(blocks.at(-1)?.tokens.at(-1)?.end)))) return undefined;
  const [calls, writtenCalls] = [readAll(blocks, context), writtenCallsIn(blocks, text)];
  return { form: "followed", start: first.start, tool, calls, writtenCalls };
}

/** `scanner` has read `text`, less the white space at its end. */
export function findAttempt(text: string, scanner: BlockScanner, context: AttemptContext): Attempt | undefined {
  const { block, thought } = scanner;
  const earlier = scanner.earlier.filter((each) =>
    each.grammar.isBare ? toolIn(each, context) : !isMention(each) && !isEmptyList(each, text),
  );
  if (block && !isEmptyList(block, text)) return attemptInLastBlock(block, earlier, text, scanner, context);

  const followed = attemptBeforeProse(earlier, text, context);
  if (block || scanner.markdown.isLineQuoted()) return followed;
  const start = earlier[0]?.start ?? Math.max(thought.answerStart, text.trimEnd().lastIndexOf("\n\n"));
  const found = { start, writtenCalls: writtenCallsIn(earlier, text) };
  if (endsInOpener(scanner)) return { ...found, form: "unfinished" };
  if (endsInDamage(text, earlier.at(-1))) return { ...found, form: "malformed" };
  const unknown = followed ? undefined : findUnknownMarkup(text, thought.answerStart, context.isTool);
  return unknown ? { ...unknown, form: "malformed", writtenCalls: [] } : followed;
}
