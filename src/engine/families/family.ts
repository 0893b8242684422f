// What a model family is, and the parts from which it builds its grammars. A grammar describes the tags in which a chat
// template has its models write a call. replies/scanner.ts finds those tags in a reply.

/** The `name` of one of the families in `index.ts`. */
export type FamilyName = string;

/**
 * The models whose chat templates write calls in the same way. Every hook run loads the families, so patterns are given
 * as source text and compiled when first needed.
 */
export interface Family {
  /** The value of a profile's `markers`. */
  name: FamilyName;
  /** Parts of its models' names, in lower case. */
  models: readonly string[];
  /** A pattern for other words that contain one of `models` but are not models of this family, such as `ollama`. */
  lookalikes?: string;
  /** A pattern for its markers: the template's tags, whole or damaged, that should never be in an argument. */
  markers: string;
  /** Every marker contains one of these strings. In a large file, searching for them is far quicker than `markers`. */
  clues: readonly string[];
  /** The names of its closing tags that are ordinary XML too. */
  closers?: readonly string[];
  /** Pieces of its calls' tags. A text that holds one of them and a tool's name may hold a call of that tool. */
  callMarkup: readonly string[];
  /** Tried in order. */
  grammars: readonly Grammar[];
  /** A pattern for its framing tokens: those that start or end a message, such as `<|im_end|>`. */
  framing?: string;
  /** The tags around reasoning. They are recognised for every model, so only one family has to list `<think>`. */
  reasoningTags?: ReasoningTags;
  /** Makes a call's id, if the family's providers accept only ids of a certain form. */
  callId?(tool: string, index: number): string;
  /** Its servers refuse a conversation in which a user message comes straight after a tool's result. */
  refusesUserAfterTool?: true;
}

export interface ReasoningTags {
  open: string;
  close: string;
  /** Set if `close` counts only after `open`. Otherwise it may come alone, because the prompt may end in `open`. */
  needsOpener?: true;
}

/** What a tag does. The order is always `open`, then for each call `call`, its `field`s and `end`, then `close`. */
export type Role = "open" | "call" | "field" | "end" | "close";

export interface Tag {
  /** Several if the tag does the work of several in other grammars, and none if it is only a separator. */
  roles: readonly Role[];
  pattern: Pattern;
  body?: Body | undefined;
  /** Set on a tag that is too common in ordinary text to start a block. It counts only inside one. */
  onlyContinues?: true;
}

/** The text that follows a tag. No other tag counts inside it. */
export interface Body {
  /** The source of the closing tag's pattern. */
  until?: string | undefined;
  /** Whether it starts with a bracket, and ends where that is closed. */
  isBracketed?: true;
  /** The delimiters of strings. Inside a string, closing tags and brackets are plain text. */
  quotes?: readonly string[];
  /** Whether a backslash in a string escapes the next character. */
  hasEscapes?: true;
  /** Whether the body is complete by itself, where the reply ends with no closing tag. */
  isComplete?(text: string): boolean;
}

/** A tag as it was found. */
export interface Token {
  tag: Tag;
  /** What the pattern's named groups matched. */
  groups: Readonly<Record<string, string | undefined>>;
  body: string;
  start: number;
  /** After its body and closing tag. */
  end: number;
}

/** A field's value. For `text` and `json` the template gives the type; for the others only the schema can. */
export type Value = { kind: "text" | "json" | "untyped"; text: string } | { kind: "elements"; fields: Field[] };
export type Field = readonly [key: string, value: Value];

/** A call as a grammar reads it. replies/recover.ts makes a `Call` of it, with the help of the tool's schema. */
export interface ParsedCall {
  tool: string;
  /** JSON text, or a value for each key. */
  arguments: string | readonly Field[];
  /** Whether the text may be a free-form tool's input as it stands. */
  isRaw?: boolean;
}

export interface Grammar {
  /** The tags, tried in order. A function, so that they are built only when a reply is read. */
  tags(): readonly Tag[];
  /** The call that a `call` tag starts, or the list of calls in its body. Gives `undefined` for a damaged one. */
  read(call: Token, fields: readonly Token[]): ParsedCall[] | undefined;
  /** Where grammars share their tags and the model's family is unknown: whether a block has this one's layout. */
  isLikely?(tokens: readonly Token[]): boolean;
  /** For a grammar with no distinctive closing tag: a pattern for what is left of a call whose first tag is lost. */
  remnant?: string;
  /** Set if the calls have no tags. Such a call must start a line and name a known tool. */
  isBare?: true;
}

/** Optional white space. It is bounded, because a `Pattern` may not use `*`. */
export const GAP = String.raw`\s{0,64}`;
/** A tool's or a field's name inside a tag. */
export const NAME = String.raw`[^<>"\n]{1,200}`;
/** A tool's name that is not inside a tag. */
export const WORD = String.raw`[\w.:/-]{1,200}`;
/** The roles of a tag that, with its body, is a block by itself. */
export const WHOLE_CALL: readonly Role[] = ["open", "call", "end", "close"];

/** Matches the rest of a tag after its fixed start, or just the rest of its name if the tag is damaged. */
export const REST_OF_TAG = String.raw`(?:[^<>\n]{0,120}>|[\w|]{0,120})`;

const QUOTES = { json: ['"'], python: ['"""', "'''", '"', "'"] } as const;

/** A pattern for `<|name|>`, with any of these names. */
export function token(...names: string[]): string {
  return String.raw`<\|(?:${names.join("|")})\|>`;
}

/** `source` is a pattern. Its groups `tool` and `key` capture the name of a tool or a field. */
export function tag(roles: readonly Role[], source: string, body?: Body): Tag {
  return { roles, pattern: new Pattern(source), body };
}

/** A JSON body that ends at the closing tag `until`. */
export function json(until: string): Body {
  return { until, quotes: QUOTES.json, hasEscapes: true };
}

/** A body that needs no closing tag. `until` ends one whose brackets do not match. */
export function bracketed(syntax: keyof typeof QUOTES, until?: string): Body {
  return { until, isBracketed: true, quotes: QUOTES[syntax], hasEscapes: true };
}

/** Reads a call whose tag captures `tool`, and whose body is the arguments as JSON. */
export function callOfJson({ groups: { tool = "" }, body }: Token): ParsedCall[] {
  return [{ tool, arguments: body.trim() }];
}

/** Reads a call whose tags capture `tool` and each field's `key`. Some grammars allow JSON in place of the fields. */
export function callOfPairs(
  call: Token,
  fields: readonly Token[],
  read: (field: Token) => Value = ({ body }) => ({ kind: "untyped", text: body }),
): ParsedCall[] | undefined {
  if (call.body) return fields.length === 0 ? callOfJson(call) : undefined;
  // A value that lacks its closing tag would swallow the next field.
  if (fields.some(({ tag, body }) => tag.pattern.occursIn(body))) return undefined;
  const pairs = fields.map((field): Field => [(field.groups.key ?? "").trim(), read(field)]);
  return [{ tool: call.groups.tool ?? "", arguments: pairs }];
}

/** One piece of a pattern's source: a group's bracket, a bar, or one character or class with its quantifier. */
const PIECE = /(\((?:\?(?::|=|<\w+>))?|\)\??|\|)|(?:\\.|\[(?:\\.|[^\]])*\]|.)(?:\?|\{[\d,]+\})?/g;

/** `unfinished`: the text ends part of the way through a match. */
export type Match = RegExpExecArray | "unfinished" | undefined;

/**
 * A regular expression that also detects a partial match at the end of a streamed text. Its source may hold groups, a
 * final lookahead and bounded quantifiers. `*` and `+` are not allowed, so that a match has a bounded length.
 */
export class Pattern {
  private whole: RegExp | undefined;
  private start: RegExp | undefined;

  constructor(readonly source: string) {}

  occursIn(text: string): boolean {
    return new RegExp(this.source).test(text);
  }

  matchAt(text: string, index: number): Match {
    this.whole ??= new RegExp(this.source, "y");
    this.start ??= new RegExp(`(?:${this.source.replace(PIECE, orEnd)})$`, "y");
    this.whole.lastIndex = this.start.lastIndex = index;
    return this.whole.exec(text) ?? (this.start.test(text) ? "unfinished" : undefined);
  }
}

/** Lets the text end in place of this piece. Brackets stay, but capture nothing. */
function orEnd(piece: string, bracket: string | undefined): string {
  if (bracket === undefined) return `(?:${piece}|$)`;
  return bracket.startsWith("(") ? "(?:" : bracket;
}

/** A pattern that matches any of `sources`. Groups lose their names, since a name may occur only once. */
export function anyOf(sources: readonly (string | undefined)[]): string {
  const distinct = new Set(sources.filter((source) => source !== undefined));
  return `(?:${[...distinct].join("|").replace(/\(\?<\w+>/g, "(?:")})`;
}

/** For a call's id. It has only letters and digits, which every provider takes. */
export function randomId(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 36).toString(36)).join("");
}
