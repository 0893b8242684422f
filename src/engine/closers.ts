import type { MarkerFamily } from "./families/family.ts";
import { familiesNamed } from "./families/index.ts";

// Closing tags such as `</parameter>` are ordinary XML too. They count as leaked only where they close nothing.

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

/** Whether a value ends in the tags that should have ended it: its model's own, or a whole run up to `</invoke>`. */
export function endsInClosers(text: string, field: string, families: readonly MarkerFamily[]): boolean {
  if (!text.slice(-LONGEST_TAG).includes("</")) return false;
  const { body, closers } = splitClosers(text, field);
  const unopened = closers.map((tag) => tag.slice(2, -1)).filter((name) => !body.includes(`<${name}`));
  const isOwn = (name: string): boolean => familiesNamed(families).some((family) => family.closers?.includes(name));
  return unopened.some(isOwn) || (new Set(unopened).size > 1 && unopened.includes("invoke"));
}

/** The field, among those that the call lacks, that a value has swallowed along with its tags. */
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
