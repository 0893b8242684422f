import type { MarkerFamily } from "../families/family.ts";
import { Pattern } from "./pattern.ts";

/** Every grammar has one shape: `open`, then for each call `call`, its `field`s and `end`, then `close`. */
export type Role = "open" | "call" | "field" | "end" | "close";

export interface Tag {
  /** Several, where one tag does the work that other grammars give to two. */
  roles: readonly Role[];
  pattern: Pattern;
  body?: Body | undefined;
}

/** The text that follows a tag, up to a closing tag. No other tag counts inside it. */
export interface Body {
  /** The source of the closing tag's pattern. */
  until: string;
  /** Whether the closing tag is plain text inside a JSON string. */
  isJson?: boolean;
}

/** A tag as it was found. */
export interface Token {
  tag: Tag;
  /** What the pattern's named groups matched. */
  groups: Readonly<Record<string, string | undefined>>;
  body: string;
}

/** `text` and `json` say what they are; only the schema can type `untyped` text or nested `elements`. */
export type Value = { kind: "text" | "json" | "untyped"; text: string } | { kind: "elements"; fields: Field[] };
export type Field = readonly [key: string, value: Value];

export interface WrittenCall {
  tool: string;
  /** JSON text, or a value for each key. */
  arguments: string | readonly Field[];
}

export interface Grammar {
  family: MarkerFamily;
  /** Tried in order. */
  tags: readonly Tag[];
  /** Gives `undefined` for a damaged call. */
  readCall(call: Token, fields: readonly Token[]): WrittenCall | undefined;
}

export const GAP = String.raw`\s{0,64}`;
/** A tool's or a field's name inside a tag. */
export const NAME = String.raw`[^<>"\n]{1,200}`;

export function tag(roles: readonly Role[], source: string, body?: Body): Tag {
  return { roles, pattern: new Pattern(source), body };
}

/** For the grammars whose tags name the groups `tool` and `key`. Some also take JSON in place of the fields. */
export function callOfPairs(
  { groups: { tool = "" }, body: json }: Token,
  fields: readonly Token[],
  read: (field: Token) => Value,
): WrittenCall | undefined {
  if (json) return fields.length === 0 ? { tool, arguments: json } : undefined;
  // A value that lacks its closing tag would swallow the next field.
  if (fields.some(({ tag, body }) => tag.pattern.occursIn(body))) return undefined;
  return { tool, arguments: fields.map((field) => [(field.groups.key ?? "").trim(), read(field)]) };
}
