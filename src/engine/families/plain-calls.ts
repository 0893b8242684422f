// Reads calls that are written as JSON objects or as a Python list, inside a template's tags or without any.
import { dig, isRecord, own, tryParse } from "../../util/values.ts";
import { unlessRefused } from "../errors.ts";
import { PYTHON_LITERALS, parseStrict } from "../json/parse.ts";
import { type JsonNode, print, soleMember } from "../json/tree.ts";
import { bracketed, GAP, type Grammar, type ParsedCall, type Tag, tag, WHOLE_CALL } from "./family.ts";

/** The keys that common APIs and templates use for a call's name and its arguments. */
export const NAME_KEYS: readonly string[] = ["name", "tool", "tool_name"];
const ARGUMENT_KEYS: readonly string[] = ["arguments", "parameters", "input", "args"];
const LABEL_KEYS: readonly string[] = ["id", "tool_call_id", "type"];
const NAME_THEN_ARGUMENTS =
  /^\{\s*["']name["']\s*:\s*["']([^"'\\]*)["']\s*,\s*["'](?:arguments|parameters)["']\s*:\s*(\{.*\})\s*\}$/s;

/** An object with further keys, beside an id and a type, is not read as a call, since their values would be lost. */
function readCall(node: JsonNode, withoutArguments: string | undefined): ParsedCall | undefined {
  if (node.kind !== "object") return undefined;
  const members = node.members.filter(([key]) => !LABEL_KEYS.includes(key));
  const [name, sent, inner] = [NAME_KEYS, ARGUMENT_KEYS, ["function"]].map(
    (keys) => members.find(([key]) => keys.includes(key))?.[1],
  );
  if (inner && members.length === 1) return readCall(inner, withoutArguments);
  if (typeof name?.value !== "string" || members.length > (sent ? 2 : 1)) return undefined;
  const text = sent ? (typeof sent.value === "string" ? sent.value : print(sent)) : withoutArguments;
  return text === undefined ? undefined : { tool: name.value, arguments: text };
}

/** Reads `{"name": ..., "arguments": ...}`, or a list of them. With no tag around it (`isBare`), it needs arguments. */
export function readJsonCalls(text: string, isBare = false): ParsedCall[] | undefined {
  const node = unlessRefused(() => parseStrict(text));
  if (!node) {
    // A syntax error inside the arguments is left to the rules, which know when it is safe to repair.
    const [, tool, sent] = NAME_THEN_ARGUMENTS.exec(text.trim()) ?? [];
    return tool === undefined || sent === undefined ? undefined : [{ tool, arguments: sent }];
  }
  const member = soleMember(node);
  const listed = member?.[0] === "tool_calls" ? member[1] : node;
  const items = listed.kind === "array" ? listed.items : [listed];
  const calls = items.map((item) => readCall(item, isBare ? undefined : "{}"));
  return calls.length > 0 && calls.every((call) => call !== undefined) ? calls : undefined;
}

/** How `[name(key=value), ...]` starts. */
const PYTHON_LIST = String.raw`\[${GAP}[\w.-]{1,200}\(${GAP}(?:\)|[\w-]{1,200} ?=)`;

const STRING = /(r?)(?:("""|''')((?:\\.|[^\\])*?)\2|"([^"\\]*(?:\\.[^"\\]*)*)"|'([^'\\]*(?:\\.[^'\\]*)*)')/sy;
/** A word with the `(` or `=` after it, a trailing comma, or any other character. */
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

function unescapePython(text: string): string {
  return text.replace(ESCAPE, (whole, byte?: string, short?: string, long?: string, octal?: string, other = "") => {
    const digits = byte ?? short ?? long ?? octal;
    return digits ? String.fromCodePoint(Number.parseInt(digits, octal ? 8 : 16)) : (ESCAPED[other] ?? whole);
  });
}

/** Rewrites the Python list as JSON. Anything but a literal, such as a sum or a variable, makes the result invalid. */
function asJson(list: string): string | undefined {
  let [text, depth] = ["", 0];
  for (let at = 0; at < list.length; ) {
    STRING.lastIndex = PIECE.lastIndex = at;
    const quoted = STRING.exec(list);
    const [piece = "", word = "", next] = quoted ?? PIECE.exec(list) ?? [];
    at += piece.length;
    if (quoted) {
      const inner = quoted[3] ?? quoted[4] ?? quoted[5] ?? "";
      text += JSON.stringify(quoted[1] ? inner : unescapePython(inner));
    } else if (/^["']/.test(piece) || (next === "(" && depth++ > 0)) return undefined;
    else if (next === "(") text += `{"name":"${word}","arguments":{`;
    else if (next === "=") text += `"${word}":`;
    else if (piece === ")") [text, depth] = [`${text}}}`, depth - 1];
    else if (!/^,\s*$/.test(piece) || !/[)\]}]/.test(list.charAt(at))) text += own(PYTHON_LITERALS, word) ?? piece;
  }
  return text;
}

/** Reads Llama's `[name(key=value), ...]`, whose values are Python's literals. */
export function readPythonCalls(list: string): ParsedCall[] | undefined {
  const text = list.startsWith("[") ? asJson(list) : undefined;
  return text === undefined || tryParse(text) === undefined ? undefined : readJsonCalls(text, true);
}

/** The tag of a block that is `opener` and then a call, or a list of calls, in JSON. */
export function jsonAfter(opener: string, closer?: string): Tag {
  return tag(WHOLE_CALL, `${opener}${GAP}(?=[[{])`, bracketed("json", closer));
}

/** The tag of a block that is `opener` and then a Python list of calls. */
export function pythonListAfter(opener: string, closer?: string): Tag {
  return tag(WHOLE_CALL, `${opener}${GAP}(?=${PYTHON_LIST})`, bracketed("python", closer));
}

const FIRST_KEY = [...NAME_KEYS, ...ARGUMENT_KEYS, "id", "type", "function", "tool_calls"].join("|");
const CALL_START = /^\[?\s*(?:\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:|([\w.-]+)\()/;

/** Whether the arguments are an object and not a schema. A tool's definition also has a name and `parameters`. */
function hasArguments({ arguments: text }: ParsedCall): boolean {
  const fields = tryParse(String(text));
  if (fields === undefined) return String(text).startsWith("{");
  return isRecord(fields) && !(fields.type === "object" && isRecord(dig(fields, "properties")));
}

/** Calls without tags. Llama usually writes these, and they are what is left when a server drops special tokens. */
export const bare: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`(?=(?:\[${GAP})?\{${GAP}"(?:${FIRST_KEY})" ?:)`, bracketed("json")),
    tag(WHOLE_CALL, `(?=${PYTHON_LIST})`, bracketed("python")),
    tag([], "[;,]"),
    // What is left of Qwen's JSON when its opener is lost.
    tag(["close"], "</tool_call>"),
  ],
  read({ body }) {
    const calls = readJsonCalls(body, true) ?? readPythonCalls(body);
    return calls?.every(hasArguments) ? calls : undefined;
  },
  isBare: true,
};

/** The tool that a bare call names, even if the rest of it cannot be read. */
export function toolAtStart(text: string): string | undefined {
  const [, inJson, inPython] = CALL_START.exec(text) ?? [];
  return inPython ?? (tryParse(text) === undefined ? inJson : undefined);
}
