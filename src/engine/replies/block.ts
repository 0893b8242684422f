// Reads the calls out of one block of tags.
import { withoutLastFraming } from "./framing.ts";
import type { Grammar, Role, Token, WrittenCall } from "./grammar.ts";
import { anyOf } from "./pattern.ts";
import { type Block, GRAMMARS } from "./scanner.ts";

/** The roles that may follow each role. The outer wrappers, `open` and `close`, may be missing or doubled. */
const NEXT_ROLES: Readonly<Record<Role, readonly Role[]>> = {
  open: ["open", "call"],
  call: ["field", "end"],
  field: ["field", "end"],
  end: ["open", "call", "end", "close"],
  close: ["open", "call", "end", "close"],
};
const LONGEST_ENDING = 200;

/** The tags of one call. `end` is where its text ends, if it has an end. */
interface CallTokens {
  call: Token;
  fields: Token[];
  end?: number;
}

export function callTokensOf({ tokens }: Block): CallTokens[] {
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

/** Several grammars may share a block's tags. Picks the model's own, or else the one that the block's layout suggests. */
export function grammarOf({ grammar, tokens }: Block, ownGrammars: readonly Grammar[] | undefined): Grammar {
  const fits = (each: Grammar): boolean => each.tags === grammar.tags && !!(ownGrammars ?? each.isLikely?.(tokens));
  return (ownGrammars ?? GRAMMARS).find(fits) ?? grammar;
}

/** Whether a block's last tag ends a call. */
export function endsCall({ tokens }: Block): boolean {
  const role = tokens.findLast(({ tag }) => tag.roles.length > 0)?.tag.roles.at(-1);
  return role === "end" || role === "close";
}

/** A block's calls, or `undefined` if any of them is unfinished or damaged. */
export function readCalls(block: Block, grammar: Grammar): WrittenCall[] | undefined {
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
export function withBodyClosed(block: Block, text: string, bodyStart: number): Block | undefined {
  const last = block.tokens.at(-1);
  const body = withoutLastFraming(text.slice(bodyStart));
  if (!last) return undefined;
  const withEnding = (...ending: Token[]): Block => ({ ...block, tokens: [...block.tokens.slice(0, -1), ...ending] });
  if (last.tag.body?.isComplete?.(body)) return withEnding({ ...last, body, end: text.length });
  if (!last.tag.roles.includes("field")) return undefined;

  // A value has no end of its own, so it takes the closers of both the call and the block to show where it ends.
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
export function endsInDoubtfulValue(calls: readonly WrittenCall[]): boolean {
  const fields = calls.at(-1)?.arguments;
  const value = typeof fields === "string" ? undefined : fields?.at(-1)?.[1];
  return value !== undefined && "text" in value && /^$|\s$|<\/.*$/.test(value.text.slice(-LONGEST_ENDING));
}
