import type { Grammar } from "../replies/grammar.ts";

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
  /** A pattern for the template's tags, whole or damaged, that should never be in an argument. */
  markers: string;
  /** Every marker contains one of these strings. In a large file, searching for them is far quicker than `markers`. */
  clues: readonly string[];
  /** The names of its closing tags that are ordinary XML too. */
  closers?: readonly string[];
  /** Pieces of its calls' tags. A text that holds one of them and a tool's name may hold a call of that tool. */
  callMarkup: readonly string[];
  /** Tried in order. */
  grammars: readonly Grammar[];
  /** A pattern for the tokens that start or end a message, such as `<|im_end|>`. */
  framing?: string;
  /**
   * The tags around reasoning. All families' tags are recognised for every model, so only one has to list `<think>`.
   */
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

/** Matches the rest of a tag after its fixed start, or just the rest of its name if the tag is damaged. */
export const REST_OF_TAG = String.raw`(?:[^<>\n]{0,120}>|[\w|]{0,120})`;

/** A pattern for `<|name|>`, with any of these names. */
export function token(...names: string[]): string {
  return String.raw`<\|(?:${names.join("|")})\|>`;
}

/** Letters and digits only, which every provider takes. */
export function randomId(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 36).toString(36)).join("");
}
