// Finds a reply's candidate: the part of its text that looks like one or more tool calls. Reads the calls in it, and
// says whether they are complete.
import { anyOf, type Grammar, type ParsedCall, type Role, type Token } from "../families/family.ts";
import { toolAtStart } from "../families/plain-calls.ts";
import {
  endsInBrokenCall,
  endsInOpener,
  endsWithCloser,
  findUnknownMarkup,
  holdsCallFragment,
  isEmptyList,
  isMention,
  isProseAboutTags,
  LONGEST_ENDING,
} from "./fragments.ts";
import { asksUser, type Placement, placementOf, withoutFraming, withoutLastFraming } from "./prose.ts";
import { type Block, type BlockScanner, GRAMMARS } from "./scanner.ts";

export interface Candidate {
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
  calls?: ParsedCall[] | undefined;
  /** The text of each call that has an end. */
  callTexts: string[];
  grammar?: Grammar | undefined;
  /** Where its first block stands, if it has one and no prose comes after that. */
  placement?: Placement | undefined;
}

interface CandidateContext {
  /** The grammars that the model writes, if its family is known. */
  ownGrammars: readonly Grammar[] | undefined;
  isTool(name: string | undefined): boolean;
  cutOff: boolean;
}

/** The roles that may follow each role. The outer wrappers, `open` and `close`, may be missing or doubled. */
const NEXT_ROLES: Readonly<Record<Role, readonly Role[]>> = {
  open: ["open", "call"],
  call: ["field", "end"],
  field: ["field", "end"],
  end: ["open", "call", "end", "close"],
  close: ["open", "call", "end", "close"],
};

/** `scanner` must have read `text`, without its trailing white space. */
export function findCandidate(text: string, scanner: BlockScanner, context: CandidateContext): Candidate | undefined {
  const { block, inlineReasoning } = scanner;
  const earlier = scanner.earlier.filter((each) =>
    each.grammar.isBare ? toolIn(each, context) : !isMention(each) && !isEmptyList(each, text),
  );
  if (block && !isEmptyList(block, text)) return candidateInLastBlock(block, earlier, text, scanner, context);

  const followed = candidateBeforeProse(earlier, text, context);
  if (block || scanner.markdown.isLineQuoted()) return followed;
  const start = earlier[0]?.start ?? Math.max(inlineReasoning.answerStart, text.trimEnd().lastIndexOf("\n\n"));
  const found = { start, callTexts: callTextsIn(earlier, text) };
  if (endsInOpener(scanner)) return { ...found, form: "unfinished" };
  if (endsInBrokenCall(text, earlier.at(-1))) return { ...found, form: "malformed" };
  const unknown = followed ? undefined : findUnknownMarkup(text, inlineReasoning.answerStart, context.isTool);
  return unknown ? { ...unknown, form: "malformed", callTexts: [] } : followed;
}

/** The tags of one call. `end` is where its text ends, if it has an end. */
interface CallTokens {
  call: Token;
  fields: Token[];
  end?: number;
}

function callTokensOf({ tokens }: Block): CallTokens[] {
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

/** Several grammars may share a block's tags. Picks the model's own, or else the one whose layout the block has. */
function grammarOf({ grammar, tokens }: Block, ownGrammars: readonly Grammar[] | undefined): Grammar {
  const fits = (each: Grammar): boolean => each.tags === grammar.tags && !!(ownGrammars ?? each.isLikely?.(tokens));
  return (ownGrammars ?? GRAMMARS).find(fits) ?? grammar;
}

/** Whether a block's last tag ends a call. */
function endsCall({ tokens }: Block): boolean {
  const role = tokens.findLast(({ tag }) => tag.roles.length > 0)?.tag.roles.at(-1);
  return role === "end" || role === "close";
}

/** A block's calls, or `undefined` if any of them is unfinished or damaged. */
function readCalls(block: Block, grammar: Grammar): ParsedCall[] | undefined {
  const roles = block.tokens.flatMap(({ tag }) => tag.roles);
  const isInOrder = roles.every((role, index) => NEXT_ROLES[roles[index - 1] ?? "open"].includes(role));
  if (!isInOrder || !endsCall(block)) return undefined;
  const calls = callTokensOf(block).map(({ call, fields }) => grammar.read(call, fields));
  return calls.every((each) => each !== undefined) ? calls.flat() : undefined;
}

/**
 * For a reply that ends inside the body of a block's last tag, because that tag's closer is missing. Gives the block
 * with the body closed, if the rest of the text shows that nothing was cut off. `bodyStart` is a position in `text`.
 */
function withBodyClosed(block: Block, text: string, bodyStart: number): Block | undefined {
  const last = block.tokens.at(-1);
  const body = withoutLastFraming(text.slice(bodyStart));
  if (!last) return undefined;
  const withEnding = (...ending: Token[]): Block => ({ ...block, tokens: [...block.tokens.slice(0, -1), ...ending] });
  if (last.tag.body?.isComplete?.(body)) return withEnding({ ...last, body, end: text.length });
  if (!last.tag.roles.includes("field")) return undefined;

  // Nothing in a value shows where it ends, so the closing tags of both the call and the block must be there.
  const closers = block.tags.filter(({ roles }) => roles[0] === "end" || roles[0] === "close");
  const source = closers.map(({ pattern }) => anyOf([pattern.source])).join(String.raw`\s*`);
  const tail = body.slice(-LONGEST_ENDING);
  const match = new RegExp(String.raw`${source}\s*$`).exec(tail);
  if (!match) return undefined;
  const value = body.slice(0, body.length - tail.length + match.index);
  if (block.tags.some(({ pattern }) => pattern.occursIn(value))) return undefined;
  const [start, end] = [bodyStart + value.length, text.length];
  return withEnding(
    { ...last, body: value, end: start },
    ...closers.map((tag) => ({ tag, groups: {}, body: "", start, end })),
  );
}

/** Where a value has lost its closer, white space or a damaged tag at its end may or may not belong to it. */
function endsInDoubtfulValue(calls: readonly ParsedCall[]): boolean {
  const fields = calls.at(-1)?.arguments;
  const value = typeof fields === "string" ? undefined : fields?.at(-1)?.[1];
  return value !== undefined && "text" in value && /^$|\s$|<\/.*$/.test(value.text.slice(-LONGEST_ENDING));
}

/** The first tool that a block names. A block without tags counts as a call only if that is a known tool. */
function toolIn({ grammar, tokens }: Block, { isTool }: CandidateContext, unread = ""): string | undefined {
  if (!grammar.isBare) return tokens.find(({ groups }) => groups.tool)?.groups.tool;
  const named = (token: Token): (string | undefined)[] =>
    grammar.read(token, [])?.map(({ tool }) => tool) ?? [toolAtStart(token.body + unread)];
  return tokens.flatMap(named).find(isTool);
}

function callTextsIn(blocks: readonly Block[], text: string): string[] {
  return blocks.flatMap(callTokensOf).flatMap(({ call, end }) => (end ? [text.slice(call.start, end)] : []));
}

function readAll(blocks: readonly Block[], { ownGrammars }: CandidateContext): ParsedCall[] | undefined {
  const calls = blocks.map((block) => readCalls(block, grammarOf(block, ownGrammars)));
  return calls.every((each) => each !== undefined) ? calls.flat() : undefined;
}

/** For a text that ends in the block `open`. `earlier` are the blocks before it that also look like calls. */
function candidateInLastBlock(
  open: Block,
  earlier: readonly Block[],
  text: string,
  scanner: BlockScanner,
  context: CandidateContext,
): Candidate | undefined {
  const { body, unread, inlineReasoning } = scanner;
  const bodyStart = body && text.trimEnd().length - unread.length - body.text.length;
  const closed = bodyStart === undefined ? undefined : withBodyClosed(open, text, bodyStart);
  const block = closed ?? open;
  const isEnded = endsCall(block) && (closed !== undefined || (!body && unread === ""));
  const grammar = grammarOf(block, context.ownGrammars);
  const read = isEnded ? readCalls(block, grammar) : undefined;
  const calls = closed && read && endsInDoubtfulValue(read) ? undefined : read;
  const tool = toolIn(block, context, unread);
  const looksEnded = isEnded || context.cutOff || /[}\])"]\s*$/.test(text.slice(-LONGEST_ENDING));
  if (grammar.isBare && (tool === undefined || !looksEnded)) return undefined;

  const before = text.slice(inlineReasoning.answerStart, block.start);
  const placement = block.startsAnswer ? "alone" : placementOf(text.slice(block.start), before);
  const blocks = [...earlier, block];
  const found = { start: (earlier[0] ?? block).start, callTexts: callTextsIn(blocks, text), grammar };
  if (!calls)
    return isProseAboutTags(block, scanner, text)
      ? undefined
      : { ...found, form: isEnded || endsWithCloser(text) ? "malformed" : "unfinished", tool, placement };
  // Running the last of several calls without the others would do half of what was meant.
  const lacksOpener = block.followsQuotedTag && !block.tokens[0]?.tag.roles.includes("open");
  if (lacksOpener || holdsCallFragment(before) || earlier.length > 0) {
    const earlierCalls = earlier.length > 0 ? readAll(earlier, context) : undefined;
    return { ...found, form: "split", tool: calls[0]?.tool, calls: earlierCalls?.concat(calls) };
  }
  return { ...found, form: "whole", tool: calls[0]?.tool, calls, placement };
}

/** For a text that has prose after its blocks. Bare JSON is ignored here, since ordinary answers look like that too. */
function candidateBeforeProse(
  blocks: readonly Block[],
  text: string,
  context: CandidateContext,
): Candidate | undefined {
  const [first] = blocks;
  if (!first?.startsAnswer || first.grammar.isBare) return undefined;
  const tool = readAll([first], context)?.[0]?.tool;
  if (!context.isTool(tool) || asksUser(withoutFraming(text.slice(blocks.at(-1)?.tokens.at(-1)?.end))))
    return undefined;
  const [calls, callTexts] = [readAll(blocks, context), callTextsIn(blocks, text)];
  return { form: "followed", start: first.start, tool, calls, callTexts };
}
