// Reads calls that are written as a Python list, by rewriting them as JSON.
import { tryParse } from "../../util/values.ts";
import { GAP, type WrittenCall } from "./grammar.ts";
import { readJsonCalls } from "./json-calls.ts";

/** How `[name(key=value), ...]` starts. */
export const PYTHON_LIST = String.raw`\[${GAP}[\w.-]{1,200}\(${GAP}(?:\)|[\w-]{1,200} ?=)`;

const STRING = /(r?)(?:("""|''')((?:\\.|[^\\])*?)\2|"([^"\\]*(?:\\.[^"\\]*)*)"|'([^'\\]*(?:\\.[^'\\]*)*)')/sy;
/** A word with what follows it, a comma with the bracket that makes it needless, or any other character. */
const PIECE = /([\w.+-]+)\s*([(=]?)|,\s*(?=[)\]}])|./sy;
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5})|([0-7]{1,3})|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = {
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};
const CONSTANTS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

/** JSON's word for one of Python's constants. Qwen's template prints them too. */
export function jsonConstant(word: string): string | undefined {
  return CONSTANTS.get(word);
}

function unescaped(text: string): string {
  return text.replace(ESCAPE, (whole, byte?: string, short?: string, long?: string, octal?: string, other = "") => {
    const digits = byte ?? short ?? long ?? octal;
    return digits ? String.fromCodePoint(Number.parseInt(digits, octal ? 8 : 16)) : (ESCAPED[other] ?? whole);
  });
}

/** Rewrites the list piece by piece. Whatever is no literal, such as a sum or a variable, leaves it invalid as JSON. */
function asJson(list: string): string | undefined {
  let [text, depth] = ["", 0];
  for (let at = 0; at < list.length; ) {
    STRING.lastIndex = PIECE.lastIndex = at;
    const quoted = STRING.exec(list);
    const [piece = "", word = "", next] = quoted ?? PIECE.exec(list) ?? [];
    at += piece.length;
    if (quoted) {
      const inner = quoted[3] ?? quoted[4] ?? quoted[5] ?? "";
      text += JSON.stringify(quoted[1] ? inner : unescaped(inner));
    } else if (/^["']/.test(piece) || (next === "(" && depth++ > 0)) return undefined;
    else if (next === "(") text += `{"name":"${word}","arguments":{`;
    else if (next === "=") text += `"${word}":`;
    else if (piece === ")") [text, depth] = [`${text}}}`, depth - 1];
    else if (!/^,\s*$/.test(piece) || !/[)\]}]/.test(list.charAt(at))) text += jsonConstant(word) ?? piece;
  }
  return text;
}

/** Reads Llama's `[name(key=value), ...]`, whose values are Python's literals. */
export function readPythonCalls(list: string): WrittenCall[] | undefined {
  const text = list.startsWith("[") ? asJson(list) : undefined;
  return text === undefined || tryParse(text) === undefined ? undefined : readJsonCalls(text, true);
}
