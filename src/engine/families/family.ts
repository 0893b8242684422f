import type { Grammar } from "../replies/grammar.ts";

/** The `name` of one of the families in `index.ts`. */
export type MarkerFamily = string;

/**
 * The models that share a chat template's way to write calls. Every hook run loads these, so patterns are given as
 * their sources, and built when they are first needed.
 */
export interface Family {
  /** The value of a profile's `markers`. */
  name: MarkerFamily;
  /** Parts of its models' names, in lower case. */
  models: readonly string[];
  /** The source of the other words that hold such a part, and name no model of it. */
  lookalikes?: string;
  /** The template's tags, whole or damaged, that have no place in an argument. */
  markers: string;
  /** Every marker holds one of these. On a large file, looking for them is far quicker than the pattern. */
  clues: readonly string[];
  /** The names of its closing tags that are ordinary XML too. */
  closers?: readonly string[];
  /** Pieces of its calls' tags. A text that holds one of them and a tool's name may hold a call of that tool. */
  callMarkup: readonly string[];
  /** Tried in order. */
  grammars: readonly Grammar[];
  /** The tokens around a message, which say nothing themselves. */
  framing?: string;
  /** The tags around reasoning. Any family's count for all models, so only one need give `<think>`. */
  thought?: Thought;
  /** An id that the provider takes back, if it is particular. */
  callId?(tool: string, index: number): string;
}

export interface Thought {
  open: string;
  close: string;
  /** Set if `close` alone shows no reasoning. Otherwise it may come alone, because the prompt ends in `open`. */
  needsOpener?: true;
}

/** From a family's fixed token to the end of its tag, or of its name if the tag is damaged. */
export const REST_OF_TAG = String.raw`(?:[^<>\n]{0,120}>|[\w|]{0,120})`;

/** The source for `<|name|>`, with any of these names. */
export function token(...names: string[]): string {
  return String.raw`<\|(?:${names.join("|")})\|>`;
}

/** Letters and digits only, which every provider takes. */
export function randomId(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 36).toString(36)).join("");
}
