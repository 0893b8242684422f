// Finds markers: tags of a model's chat template that have leaked into a call's arguments.

import { getOrInsert } from "../../util/values.ts";
import { isPattern, nameEndsIn } from "../names.ts";
import type { FamilyName } from "./family.ts";
import { FAMILY_NAMES, familiesNamed } from "./index.ts";

const patterns = new Map<string, RegExp>();

function patternFor(families: readonly FamilyName[]): RegExp {
  return getOrInsert(patterns, families.join(), () => {
    const sources = familiesNamed(families).map(({ markers }) => markers);
    return new RegExp(sources.join("|"), "g");
  });
}

/** The index of the first marker in a text, whole or damaged, or -1. */
export function findMarker(text: string, families: readonly FamilyName[]): number {
  const possible = familiesNamed(families).some(({ clues }) => clues.some((clue) => text.includes(clue)));
  return possible ? text.search(patternFor(families)) : -1;
}

/** Whether a marker in free text has leaked, and is not just mentioned: it is at an edge, or next to another. */
export function leaksIntoContent(content: string, families: readonly FamilyName[]): boolean {
  if (findMarker(content, families) < 0) return false;
  const text = content.trim();
  let previousEnd = 0;
  for (const match of text.matchAll(patternFor(families))) {
    const before = text.slice(previousEnd, match.index).trim();
    if (before === "" || before.endsWith("</parameter>")) return true;
    previousEnd = match.index + match[0].length;
  }
  return /^(?:[>\s]|<\/(?:tool_call|parameter|function|invoke)>)*$/.test(text.slice(previousEnd));
}

/** Tags that several templates share with ordinary XML. They are not markers, but our messages hide them too. */
const SHARED_TAGS = /<\/?(?:tool_call|function_calls)>|<\/(?:parameter|function|invoke)>|<(?:parameter|invoke) name=/g;

/** Whether a message can quote this text unchanged: it is short enough, and holds no marker. */
export function canShow(text: string, longest: number): boolean {
  return text.length <= longest && hideMarkers(text) === text;
}

/** Replaces each marker by a description, because a model that reads a leaked marker tends to write it again. */
export function hideMarkers(text: string): string {
  let hidden = text.replace(SHARED_TAGS, "(template tag)");
  // Hiding one marker can put another at the end of the text.
  while (findMarker(hidden, FAMILY_NAMES) >= 0) hidden = hidden.replace(patternFor(FAMILY_NAMES), "(template tag)");
  return hidden;
}

// Closing tags such as `</parameter>`, called closers here, are ordinary XML too. They count as leaked only if nothing
// opened them.

const LAST_TAG = /(?:<\/[^<>\n]{1,80}>|<[|｜][^<>\n]{1,80}>|\]<\]minimax\[>\[)$/;
const LONGEST_TAG = 90;
const MAX_CLOSERS = 16;
const TEMPLATE_CLOSER =
  /^<\/(?:[\w:]*(?:tool_calls?|function_calls)|function_invocation|parameter|function|invoke|arg_value|.*DSML.*)>$|^<.*(?:end|call)[|｜]>$|^\]/;
/** An opening tag that names a parameter, after a closing tag or at the start of a line. */
const NEXT_PARAMETER = /(?:<\/([\w.-]{1,64})>\s{0,16}|\n)<(?:(parameter)(?: name=|=)["']?)?([\w.-]{1,64})["']?>/g;

/** Splits off the closing tags of any tool-call template, and of the field itself, that end a text. */
export function splitClosers(text: string, field = ""): { body: string; closers: string[] } {
  const closers: string[] = [];
  let body = text.trimEnd();
  while (closers.length < MAX_CLOSERS) {
    const tag = LAST_TAG.exec(body.slice(-LONGEST_TAG))?.[0];
    if (tag === undefined || !(TEMPLATE_CLOSER.test(tag) || tag === `</${field}>`)) break;
    closers.push(tag);
    body = body.slice(0, -tag.length).trimEnd();
  }
  return { body, closers };
}

/** Whether a value ends in closers that nothing opened: one of the model's own, or several that include `</invoke>`. */
export function endsInClosers(text: string, field: string, families: readonly FamilyName[]): boolean {
  if (!text.slice(-LONGEST_TAG).includes("</")) return false;
  const { body, closers } = splitClosers(text, field);
  const unopened = closers.map((tag) => tag.slice(2, -1)).filter((name) => !body.includes(`<${name}`));
  const isOwn = (name: string): boolean => familiesNamed(families).some((family) => family.closers?.includes(name));
  return unopened.some(isOwn) || (new Set(unopened).size > 1 && unopened.includes("invoke"));
}

const THINK_CLOSER = "</think>";
/** Reasoning tags, code fences, line ends and quote marks, but not escaped quotes or the apostrophes of prose. */
const THINK_TAG_OR_QUOTE = /<think\b|<\/think>|```|\\["'`]|[\n"`“”]|(?<!\p{L})'|'(?!(?:s|t|m|d|re|ve|ll)\b)/gu;
/** A search, or an edit's old text, may be looking for a tag that leaked earlier. */
const SEARCH_FIELD = /(?:^| )(?:query|search|find)$|^old/;

/**
 * Whether a value holds a `</think>` that closes nothing and is not quoted. A server that ends the model's reasoning at
 * a budget inserts that tag wherever the model happens to be, also in the middle of a call.
 */
export function hasStrayThinkCloser(text: string, field: string, families: readonly FamilyName[]): boolean {
  if (families.length === 0 || !text.includes(THINK_CLOSER)) return false;
  if (isPattern(field) || nameEndsIn(SEARCH_FIELD, field)) return false;
  let awaitedQuote: string | undefined;
  let isInFence = false;
  let openTags = 0;
  for (const [token] of text.matchAll(THINK_TAG_OR_QUOTE)) {
    if (token === "<think") openTags++;
    else if (token === THINK_CLOSER) {
      if (openTags === 0 && !awaitedQuote && !isInFence) return true;
      openTags = Math.max(0, openTags - 1);
    } else if (token === "```") isInFence = !isInFence;
    else if (token === "\n" || token === awaitedQuote) awaitedQuote = undefined;
    else if (token.length === 1) awaitedQuote ??= token === "“" ? "”" : token;
  }
  return false;
}

/** A value that lacks its closing tag runs on into the next field. Gives the name of that swallowed field, if any. */
export function swallowedField(text: string, field: string, isAbsent: (name: string) => boolean): string | undefined {
  if (!text.includes("<parameter") && !text.includes(`</${field}>`)) return undefined;
  const openedAt = new Map([field, "parameter"].map((name) => [name, text.indexOf(`<${name}`)]));
  const isEverClosed = text.includes("</parameter>");
  for (const { 1: closer, 2: isParameter, 3: name = "", index } of text.matchAll(NEXT_PARAMETER)) {
    const opened = openedAt.get(closer ?? "parameter");
    const closesNothing = opened !== undefined && (opened < 0 || opened > index);
    if (closesNothing && (closer !== undefined || (isParameter && !isEverClosed)) && isAbsent(name)) return name;
  }
  return undefined;
}
