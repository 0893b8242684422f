import { tryParse } from "../../util/values.ts";
import { refuse } from "../refusal.ts";
import type { Token } from "./tokens.ts";
import { type ScalarNode, stringNode } from "./tree.ts";

const BACKSLASHED = /\\(?:u[0-9a-fA-F]{4}|[\s\S])/g;
const JSON_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;
const RAW_CONTROL = /[\t\n\r]/;

/** What a string shows of how its writer treated backslashes. */
export type EscapeStyle = "escapes" | "does not escape";

/** The backslashes of a string as written that are no JSON escape, each with the character after it. */
export function literalsIn(written: string): string[] {
  const neededQuote = `\\${written.charAt(0)}`;
  return (written.match(BACKSLASHED) ?? []).filter((found) => found !== neededQuote && !JSON_ESCAPE.test(found));
}

/** An escaped quote shows nothing, because without it the string would have ended. */
export function escapeStylesIn(written: string): EscapeStyle[] {
  const neededQuote = `\\${written.charAt(0)}`;
  const escapeStyles: EscapeStyle[] = [];
  if (written.match(BACKSLASHED)?.some((found) => found !== neededQuote && JSON_ESCAPE.test(found)))
    escapeStyles.push("escapes");
  if (RAW_CONTROL.test(written) || literalsIn(written).length > 0) escapeStyles.push("does not escape");
  return escapeStyles;
}

export function refuseMixedEscapes(): never {
  refuse(
    "syntax",
    "the text mixes escapes with raw line breaks or lone backslashes, so a backslash has two readings. Write a line break as \\n and a literal backslash as \\\\",
  );
}

export function refuseDoubtfulBackslash(): never {
  refuse(
    "syntax",
    "a backslash may be an escape or part of the text. Escape only quotes and line breaks, and write a literal backslash as \\\\",
  );
}

/** The one meaning of a string token. Refuses a string whose backslashes can be read in two ways. */
export function readString({ text, bare }: Token): ScalarNode {
  const strict = text.startsWith('"') ? tryParse(text) : undefined;
  if (typeof strict === "string") return { kind: "scalar", value: strict, json: text, ...(bare && { written: bare }) };

  const body = text.slice(1, -1);
  if (text.startsWith("“") && body.replace(BACKSLASHED, "").includes('"'))
    refuse("syntax", "a string mixes straight and curly quotes, so its end is not known");
  if (escapeStylesIn(text).length > 1) refuseMixedEscapes();
  const singleQuoted = text.startsWith("'");
  const decoded = body.replace(BACKSLASHED, (found) => {
    // Python and JavaScript give these a meaning that JSON does not.
    if (singleQuoted ? /^\\[0av/\n]$/.test(found) : found === "\\'") refuseDoubtfulBackslash();
    if (found === "\\'") return "'";
    return JSON_ESCAPE.test(found) ? (JSON.parse(`"${found}"`) as string) : found;
  });
  return { ...stringNode(decoded), written: text };
}
